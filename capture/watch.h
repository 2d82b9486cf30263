/* Runs a command, usually with the preloaded library in it. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/command_end.h"
#include "capture/launch/same_input.h"
#include "capture/preload/shared_memory.h"
#include "capture/profile/profiler.h"

typedef struct {
    char *const *command;
    WatchMode mode;
    uint32_t cpus;      /* that it may run on; 0 for all that we may */
    uint32_t told_cpus; /* 0 to tell it the truth */
    bool runs_on_one_cpu, times_every_hold, is_delayed, discards_output;
    bool is_deep; /* the command is valgrind, with the deep tracer */
    bool is_profiled;
    SameInput *input; /* if it may be run again; else NULL */
} WatchOptions;

typedef struct {
    SharedMemory memory;
    Shared *shared;    /* in that memory; NULL with no library */
    Profiler profiler; /* for a recording */
    pid_t child;
    SameInput *input;
    bool has_ended, has_outlived_window;
    int wait_status;
    int interrupting_signal; /* the first that asked smpsim to end, or 0 */
    struct rusage usage;
    uint64_t began_ns, ended_ns;
    double window_began_ns, next_sample_ns; /* from its start */
    sigset_t old_mask;
    sigset_t early_signals; /* that came while the command was being started */
} Watch;

/* From here until watch_free, signals that would end smpsim go to the command instead. */
bool watch_start(Watch *watch, WatchOptions options, Error *error);

/* Waits until the command ends, and returns true; or until so long after its start. */
bool watch_wait(Watch *watch, double until_ns);

CommandEnd watch_command_end(const Watch *watch);

void watch_free(Watch *watch);
