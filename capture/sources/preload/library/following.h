/* Stops a thread a few more times just after a sample, if its burst moves much data. How far it has
 * got each time shows how fast it really goes. */
#pragma once

#include "capture/sources/preload/library/looking.h"

#pragma GCC visibility push(hidden)

/* To follow the sample's burst. */
void following_begin(uint32_t sample, Burst *burst);

/* At a fine tick. `began_ns` is the thread's CPU time as it was stopped. */
void following_look(Lookout *lookout, uint64_t began_ns);

/* The delay that the next fine tick should have, or 0. */
double following_delay_ns(void);

static inline void following_end(void) {
    this_thread.lane->following.sample = 0;
}

#pragma GCC visibility pop
