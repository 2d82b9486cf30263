#include "analysis/theory/queueing.h"

#include <math.h>

const char *const HOLD_MODEL_NAMES[HOLD_MODEL_COUNT] = {"exponential", "constant"};

/* M/M/1//N by mean value analysis: an arrival sees the queue of a system with one CPU fewer. Unlike
 * the closed form, it has no factorials to overflow. */
static Queueing solve_exponential(uint32_t cpus, double hold, double think) {
    double at_lock = 0;
    double busy = 0;
    for (uint32_t others = 1; others < cpus; others++) {
        double response = hold * (1 + at_lock);
        double rate = others / (think + response);
        at_lock = rate * response;
        busy = rate * hold;
    }
    return (Queueing){hold * at_lock, busy};
}

/* M/D/1//N by Takacs's series for the number of holds in a busy period, all but the first of which
 * wait. Its terms are positive, and it stops once they, or its reciprocal, no longer count. */
static Queueing solve_constant(uint32_t cpus, double hold, double think) {
    double followers = 0;
    double term = 1;
    for (uint32_t k = 1; k < cpus && followers < 1e30 && term > 1e-18 * followers; k++) {
        term *= (double)(cpus - k) / k * expm1(fmin(k * hold / think, 100));
        followers += term;
    }
    double contended = followers / (1 + followers);
    return (Queueing){fmax((cpus - 1) * hold - think * contended, 0), contended};
}

Queueing queueing_solve(HoldModel model, uint32_t cpus, double hold, double think) {
    if (cpus < 2 || !(hold > 0))
        return (Queueing){0};
    if (!(think > 0))
        return (Queueing){(cpus - 1) * hold, 1};
    return (model == HOLDS_CONSTANT ? solve_constant : solve_exponential)(cpus, hold, think);
}
