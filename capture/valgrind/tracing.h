/* Runs a command under the instruction tracer, and writes its trace while it runs. */
#pragma once

#include "capture/valgrind/routines.h"
#include "traces/formats/writer.h"

typedef struct {
    char *const *command;
    const Routines *routines;
    uint32_t told_cpus; /* 0 to tell it the truth */
    double step_ns;     /* how long an instruction takes natively */
    bool delays_io;
} TracingOptions;

typedef struct {
    int status; /* the command's */
    uint64_t instructions, acquisitions;
    uint32_t threads;
    ARRAY(const char *) warnings; /* which the trace carries too */
    Arena arena;
} TracingSummary;

/* The summary must be freed either way. */
bool trace_instructions(TracingOptions options, TraceWriter *writer, TracingSummary *summary,
                        Error *error);
void tracing_summary_free(TracingSummary *summary);
