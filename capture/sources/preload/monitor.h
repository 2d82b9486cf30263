/* The study's lock monitor: runs a command, and gives its locks' figures as one run of the results.
 */
#pragma once

#include "capture/sources/preload/watch.h"
#include "results/results.h"

typedef struct {
    WatchOptions watch;
    double interval_ns;
    uint64_t transactions; /* 0 to count the program's own marks */
} MonitorOptions;

/* Appends to the results' notes, and to their runs, which need room for one. It sets their
 * `command`. */
bool monitor_run(MonitorOptions options, Results *results, Error *error);
