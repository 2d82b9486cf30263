/* Simulated time. Users count in steps; the simulator counts in fractions of one, so that rounding
 * does not bias short durations. */
#pragma once

#include <stdint.h>

typedef int64_t Ticks;

enum { TICK_BITS = 8, TICKS_PER_STEP = 1 << TICK_BITS };

#define NEVER INT64_MAX
#define LONGEST_DURATION ((Ticks)1 << 50)

/* Rounds a non-negative amount, and caps it so that an event's time always fits its key. */
static inline Ticks round_ticks(double ticks) {
    return (Ticks)((ticks < (double)LONGEST_DURATION ? ticks : (double)LONGEST_DURATION) + 0.5);
}

static inline Ticks ticks_from_steps(double steps) {
    return round_ticks(steps * TICKS_PER_STEP);
}

static inline double steps_from_ticks(Ticks ticks) {
    return (double)ticks / TICKS_PER_STEP;
}
