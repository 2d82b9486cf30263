/* Runs a command, with the preloaded library in it. */
#pragma once

#include "capture/launch/child.h"
#include "capture/sources/preload/logs.h"
#include "capture/sources/preload/shared_memory.h"
#include "sim/machine.h"

typedef struct {
    char *const *command;
    WatchMode mode;
    uint32_t cpus;      /* that it may run on; 0 for all that we may */
    uint32_t told_cpus; /* 0 to tell it the truth */
    bool runs_on_one_cpu, times_every_hold, is_delayed, discards_output;
    bool is_for_one_answer;    /* as in Logs */
    bool is_deep;              /* the command is valgrind, with the deep tracer */
    const Machine *sampled_on; /* this host, if the threads are to be sampled; else NULL */
    SameInput *input;          /* if it may be run again; else NULL */
} WatchOptions;

typedef struct {
    Child child;
    SharedMemory memory;
    Shared *shared;                         /* in that memory */
    Logs logs;                              /* its `shared` is NULL unless the library keeps logs */
    double window_began_ns, next_sample_ns; /* from its start */
} Watch;

/* From here until watch_free, signals that would end smpsim go to the command instead. */
bool watch_start(Watch *watch, WatchOptions options, Error *error);

/* Waits until the command ends, and returns true; or until so long after its start. */
bool watch_wait(Watch *watch, double until_ns);

void watch_free(Watch *watch);
