/* Samples a command's threads by perf events, which need no privilege for a user's own code. */
#pragma once

#include <sched.h>

#include "capture/samples/profile.h"

typedef struct {
    int file;
    void *pages;
} SampleRing;

typedef struct {
    ARRAY(SampleRing) rings; /* one for each CPU */
    const char *obstacle;    /* why there are no samples, and what to do; or NULL */
    Profile profile;
} Profiler;

/* To precede the start of the command, which inherits the events. It must be freed either way. */
void profiler_open(Profiler *profiler, const cpu_set_t *cpus, bool starts_at_exec);

void profiler_switch(Profiler *profiler, bool is_on);

/* Takes the samples so far into the profile. Code can only be read while its process lives. */
void profiler_drain(Profiler *profiler);

void profiler_free(Profiler *profiler);
