/* Runs a command, usually with the preloaded library in it. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"
#include "capture/preload/shared_memory.h"
#include "capture/profile/profiler.h"

typedef struct {
    char *const *command;
    WatchMode mode;
    uint32_t cpus;      /* that it may run on; 0 for all that we may */
    uint32_t told_cpus; /* 0 to tell it the truth */
    bool runs_on_one_cpu, times_every_hold, is_delayed, discards_output;
    bool is_deep; /* the command is valgrind, with the deep tracer */
    bool is_profiled, has_no_input;
} WatchOptions;

typedef struct {
    SharedMemory memory;
    Shared *shared;    /* in that memory; NULL with no library */
    Profiler profiler; /* for a recording */
    pid_t child;
    bool has_ended, was_interrupted;
    int status; /* as a shell would give it */
    struct rusage usage;
    uint64_t began_ns, ended_ns;
    double window_began_ns, next_sample_ns; /* from its start */
    sigset_t old_mask;
} Watch;

uint32_t watch_available_cpus(void);

/* From here until watch_free, signals that would end smpsim go to the command instead. */
bool watch_start(Watch *watch, WatchOptions options, Error *error);

/* Waits until the command ends, and returns true; or until so long after its start. */
bool watch_wait(Watch *watch, double until_ns);

void watch_free(Watch *watch);
