/* Runs a recorded command again, natively. Its output is thrown away, since it has been given once.
 */
#pragma once

#include "capture/sources/preload/watch.h"

typedef struct {
    char *const *command;
    uint32_t told_cpus; /* as in the recording, so that it starts the same threads */
    SameInput *input;
    CommandEnd end; /* of its last run */
    bool has_left_processes;
} Rerun;

/* Why it must not be run again, or NULL. */
const char *rerun_obstacle(const Rerun *rerun);

WatchOptions rerun_options(const Rerun *rerun);

/* All that can be used, unless it was told of fewer. */
uint32_t rerun_cpus(uint32_t told_cpus);

/* Measures its real speed-up, from one CPU to those. */
bool rerun_for_speedup(Rerun *rerun, double *speedup, Error *error);
