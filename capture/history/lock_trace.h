/* Writes a resolved history, whose locks have their names, as a trace of locks. */
#pragma once

#include "capture/history/warnings.h"
#include "capture/history/weave.h"
#include "traces/formats/writer.h"

typedef struct {
    CommandEnd end;
    CostRange costs;
    const char **sites; /* their names */
    double event_cost;  /* of recording one, which each event's work includes */
    double work_ns;     /* what a unit of the history's work is in the trace */
    double sample_factor;
    double unseen_ns; /* the work of a program that has no threads, since it could not be watched */
} TraceFacts;

typedef struct {
    TraceFacts facts;
    Statements out;
    TraceWriter writer;
    Weaver weaver;
    uint32_t shared_holds;   /* that the present thread has, of locks that others take too */
    ARRAY(Event) flag_holds; /* that the present thread has */
    double work_ns;          /* not yet written */
    double recorded_ns;      /* of work, in all */
    uint32_t threads;
} LockTrace;

/* Writes all but the warnings, which may depend on what was written. It must be ended. */
void lock_trace_begin(LockTrace *trace, History *history, TraceFacts facts, FILE *out);
bool lock_trace_end(LockTrace *trace, const Warnings *warnings, Error *error);
