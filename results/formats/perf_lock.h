/* The table of `perf lock contention`, which knows only the waits. */
#pragma once

#include "base/source.h"
#include "results/results.h"

bool perf_lock_has_heading(const char *text);

/* A row for each caller, or with -l for each lock. The results must be freed either way. */
bool perf_lock_read(Source *source, Results *results, Error *error);
