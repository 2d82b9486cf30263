/* Writes a resolved history, whose locks have their names, as a trace of locks. */
#pragma once

#include <stdio.h>

#include "capture/history/warnings.h"

typedef struct {
    CommandEnd end;
    CostRange costs;
    const char **sites; /* their names */
    const char *spool;  /* the path of the branches, for a trace of instructions; else NULL */
    double event_cost;  /* of recording one, which each event's work includes */
    double work_ns;     /* what a unit of the history's work is in the trace */
    double sample_factor;
    bool is_temporary;        /* it is read once, at once, so it is not worth compressing */
    bool wakes_in_user_space; /* so that on one CPU, that costs next to nothing */
    double unseen_ns; /* the work of a program that has no threads, since it could not be watched */
} TraceFacts;

/* The summary has its warnings, and gets the rest. */
bool write_lock_trace(History *history, TraceFacts facts, FILE *out, CaptureSummary *summary,
                      Error *error);
