/* Measures a command's real speed-up, by running it again on one CPU and on several. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "capture/watch.h"

typedef struct {
    char *const *command;
    uint32_t told_cpus; /* as in the recording, so that it starts the same threads */
    off_t input_offset; /* at which the recording found standard input; -1 if that is no file */
    int status;         /* of the recording */
} Rerun;

/* All that there are, unless it was told of fewer. */
uint32_t rerun_cpus(const Rerun *rerun);

/* The command's output is thrown away, since the recording has given it once. */
bool rerun_for_speedup(const Rerun *rerun, double *speedup, Error *error);
