/* Turns what the recorder saw into a trace. */
#pragma once

#include <stdio.h>

#include "capture/history/warnings.h"
#include "capture/launch/calibrate.h"
#include "capture/sources/preload/window.h"

/* What the deep tracer saw. The work in its events is as slow as it was under the tracer. */
typedef struct {
    ARRAY(Event) events;
    uint32_t sample_factor;
    double slowdown;
    const char **busiest_routines; /* by the kernel's id for a thread: see `ids` */
    NumberMap ids;
    Arena arena;
} TracedRun;

typedef struct {
    const char *command;
    CostRange costs;
    RecordedWindow window;
    TracedRun *traced; /* NULL unless it is deep. Exporting frees its events */
} RecordingFacts;

/* Recording must have stopped, though the command may run on. It adds to the summary's warnings,
 * which must be freed either way. */
bool export_recording(Watch *watch, const RecordingFacts *facts, FILE *out, CaptureSummary *summary,
                      Error *error);
