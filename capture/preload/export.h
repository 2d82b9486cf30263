/* Turns what the recorder saw into a trace. */
#pragma once

#include <stdio.h>

#include "capture/calibrate.h"
#include "capture/preload/window.h"
#include "capture/sync/warnings.h"

typedef struct {
    const char *command;
    CostRange costs;
    RecordedWindow window;
} RecordingFacts;

/* Recording must have stopped, though the command may run on. The summary's warnings must be freed
 * either way. */
bool export_recording(Watch *watch, const RecordingFacts *facts, FILE *out, CaptureSummary *summary,
                      Error *error);
