/* Finds the hot keys behind an array of locks, which more shards would not help. */
#pragma once

#include "capture/history/history.h"

/* Sets each lock's skew. `families` has a name or NULL for each origin. Returns false if memory
 * runs out. */
bool find_skews(History *history, const char *const *families);
