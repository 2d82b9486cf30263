/* Joins the shards of a sweep. */
#pragma once

#include "results/results.h"

/* Moves the shards' runs into `results`, which the shards must outlive, and which must be freed
 * either way. */
bool merge_shards(Results *shards, const char *const *paths, size_t count, Results *results,
                  Error *error);
