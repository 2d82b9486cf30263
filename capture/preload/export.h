/* Turns what the recorder saw into a trace. */
#pragma once

#include "capture/sync/warnings.h"
#include "capture/watch.h"
#include "sim/machine.h"
#include "traces/formats/writer.h"

typedef struct {
    const char *command;
    Machine machine;
    double recorded_ns;
} RecordingFacts;

typedef struct {
    uint32_t threads;
    uint64_t acquisitions;
    Doubts doubts; /* which the trace carries too */
} RecordingSummary;

/* Recording must have stopped, though the command may run on. */
bool export_recording(const Watch *watch, const RecordingFacts *facts, TraceWriter *writer,
                      RecordingSummary *summary, Error *error);
