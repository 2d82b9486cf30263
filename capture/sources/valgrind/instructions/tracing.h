/* Runs a command under the instruction tracer, and writes its trace. */
#pragma once

#include <stdio.h>

#include "capture/history/warnings.h"
#include "capture/sources/valgrind/instructions/routines.h"

typedef struct {
    char *const *command;
    const Routines *routines;
    uint32_t told_cpus; /* 0 to tell it the truth */
    double step_ns;     /* how long an instruction takes natively */
    bool delays_io;
    Machine machine; /* this one */
    FILE *out;
} TracingOptions;

typedef struct {
    CommandEnd end;
    uint64_t instructions;
    CaptureSummary capture;
} TracingSummary;

/* The summary's warnings must be freed either way. */
bool trace_instructions(TracingOptions options, TracingSummary *summary, Error *error);
