/* Runs a command under the deep tracer, and makes sense of what that saw. */
#pragma once

#include "capture/sources/preload/observe.h"
#include "capture/sources/preload/rerun.h"

typedef struct {
    struct DeepLog *log; /* NULL if there is none */
    int file;
    Rerun rerun;    /* of the command itself */
    char **command; /* that runs it under the tracer */
    Arena arena;
} DeepSession;

/* The command is run only once unless `rerun` has its input. It must be closed either way. */
bool deep_open(DeepSession *session, Rerun rerun, Error *error);

/* To follow the recording. `step_ns` is 0 if it is not given. */
bool deep_observe(DeepSession *session, Observation *observation, Watch *watch,
                  const RecordedWindow *window, double step_ns, Error *error);

void deep_close(DeepSession *session);
