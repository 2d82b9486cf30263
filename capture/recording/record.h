/* Records a command as a trace of locks: it calibrates, chooses a source, runs the command, and
 * writes what was seen. */
#pragma once

#include "capture/history/warnings.h"
#include "capture/recording/keeping.h"

typedef struct {
    char *const *command;
    uint32_t told_cpus;           /* 0 to tell it the truth */
    double delay_ns, duration_ns; /* the second is 0 for all of the rest */
    double step_ns; /* of an instruction under the deep tracer; 0 if it is not known */
    bool runs_on_one_cpu, is_deep, supervises;
    bool is_temporary;      /* the trace is not to be kept */
    bool is_for_one_answer; /* so a flood of lock events is thinned sooner */
    /* These are told of the steps that follow the run. A command that outlives its window is
     * waited for after the second. */
    void (*on_writing)(void *context, const Recording *recording);
    void (*on_written)(void *context, const Recording *recording,
                       const CaptureSummary *summary); /* NULL if that failed */
    void *context;
} RecordRequest;

bool record_command(const RecordRequest *request, Recording *recording, Error *error);
