/* Reads results of any form, going by the file's content. */
#pragma once

#include "base/source.h"
#include "results/results.h"

#define RESULTS_FORMATS                                                                            \
    "JSON results, as -o FILE.json writes; Linux's lock_stat; the table of perf lock "             \
    "contention, with its heading; or the report of mutrace"

/* For a source that has just been opened. */
bool results_are_recognized(const Source *source);

/* The results must be freed either way. */
bool results_read(Source *source, Results *results, Error *error);
bool results_load(const char *path, Results *results, Error *error);
