/* How long the program's steps take when it is not traced. */
#pragma once

#include "capture/launch/calibrate.h"
#include "capture/sources/preload/rerun.h"
#include "capture/sources/valgrind/deep/census.h"

typedef struct {
    double step_ns[MOST_MODULES]; /* numbered as in the log */
    double kernel_step_ns;
    double usual_step_ns;
    double total_ns; /* of the whole recording's steps */
    double fault_ns; /* the part of that which went on page faults */
} Speed;

/* From the traced run alone, which had so many page faults of the program's own. `step_ns` is 0
 * unless the user has given it. */
void speed_estimate(Speed *speed, const Census *census, double faults, double step_ns);

/* An estimate is usually within this factor of the truth: see docs/accuracy.md. */
#define ESTIMATE_ERROR 2.0

/* Of the work, for threads that could be in such calls at once. */
double speed_share_in_calls(const Speed *speed, const Census *census, DoubtKind kind);

/* Runs the command natively, for at most as long as it took under the tracer. Returns NULL, or why
 * that told nothing. */
const char *speed_measure(Speed *speed, const Census *census, const Rerun *rerun,
                          const Machine *machine, double traced_ns);
