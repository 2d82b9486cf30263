/* Several sets of results as one. */
#pragma once

#include "results/results.h"

/* Moves the inputs' runs into `results`, as variants under the labels, and in the first one's
 * steps. The inputs must outlive the results. Returns false if memory runs out. */
bool compare(Results *inputs, const char *const *labels, size_t count, Results *results);
