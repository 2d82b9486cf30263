/* Runs a command under the deep tracer, and makes sense of what that saw. */
#pragma once

#include "capture/preload/export.h"
#include "capture/rerun.h"

typedef struct {
    struct DeepLog *log; /* NULL if there is none */
    int file;
    Rerun rerun;    /* of the command itself */
    char **command; /* that runs it under the tracer */
    TracedRun run;

} DeepSession;

/* It must be closed either way. */
bool deep_open(DeepSession *session, char *const *command, uint32_t told_cpus, Error *error);

/* To follow the recording. Unless `step_ns` is given, it runs a command that has ended once more.
 */
bool deep_digest(DeepSession *session, Watch *watch, const RecordingFacts *facts, double step_ns,
                 Warnings *warnings, Error *error);

void deep_close(DeepSession *session);
