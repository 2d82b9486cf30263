/* What is worked out once all of a sweep's runs are in, from one machine or from several. */
#pragma once

#include "results/results.h"

void results_set_speedups(Results *results);

/* Sets the speed-ups, and warns of runs in doubt. Returns false if memory runs out. */
bool results_conclude(Results *results);
