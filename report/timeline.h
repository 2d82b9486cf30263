/* A window of one simulation as trace-event JSON, for Perfetto. It is written as the run goes. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "results/observer.h"
#include "sim/model.h"

enum { MOST_TIMELINE_EVENTS = 300000 };

typedef struct Timeline Timeline;

/* Steps from the end of the warm-up. */
typedef struct {
    double start, length;
} Window;

/* Returns NULL if memory runs out. Write errors are left on the stream. */
Timeline *timeline_open(FILE *out, const Experiment *experiment, Window window);

const Observer *timeline_observer(const Timeline *timeline);

/* It is set once the window is over, when the simulation may as well stop. */
const atomic_bool *timeline_end_flag(const Timeline *timeline);

/* Frees it, and gives the window that was written. Returns false if memory ran out. */
bool timeline_close(Timeline *timeline, Window *written, bool *is_full);
