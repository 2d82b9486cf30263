/* How long the program's steps take when it is not traced. */
#pragma once

#include "capture/calibrate.h"
#include "capture/deep/census.h"
#include "capture/rerun.h"

typedef struct {
    double step_ns[MOST_MODULES]; /* numbered as in the log */
    double kernel_step_ns;
    double usual_step_ns;
    double total_ns; /* of the whole recording's steps */
} Speed;

void speed_assume(Speed *speed, const Census *census, double step_ns);

/* Runs the command natively, for at most as long as it took under the tracer. Returns NULL, or why
 * that told nothing. */
const char *speed_measure(Speed *speed, const Census *census, const Rerun *rerun,
                          const Machine *machine, double traced_ns);
