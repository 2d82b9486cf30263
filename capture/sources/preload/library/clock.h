/* Tells how much CPU time a thread has used, cheaply.
 *
 * That time comes from clock_ticks. The thread's CPU clock costs a microsecond, so it is read only
 * when the thread may have been off the CPU: when the kernel has touched a perf event's page, or,
 * without one, after a gap of 3 microseconds. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

typedef struct {
    int64_t ticks;     /* on the CPU */
    double blocked_ns; /* off it, other than by waiting for its turn */
    bool has_read_disk;
    bool was_crowded; /* other threads had the CPU for most of its absence */
} Elapsed;

/* Starts the clock, given the thread's CPU time at a moment ago. */
void clock_start(Lane *lane, uint64_t cpu_ns);

/* What has passed since the mark, which moves to now. */
Elapsed clock_advance(Lane *lane);

void clock_stop(ThreadClock *clock);

/* Whether the thread has surely been on its CPU from the mark until `now`. */
HOT_INLINE bool clock_is_sure(const ThreadClock *clock, uint64_t now) {
    return now - clock->mark < clock->longest_gap && *clock->switches == clock->seen_switches;
}

#pragma GCC visibility pop
