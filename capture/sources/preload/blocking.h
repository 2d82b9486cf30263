/* Looks from outside at what each thread is blocked in, where the library cannot tell. */
#pragma once

#include "base/memory.h"
#include "capture/sources/preload/shared.h"

/* One look at every thread. */
typedef struct {
    Shared *shared;
    uint64_t period_ns; /* since the last */
    bool has_runner;
    ARRAY(uint32_t) writers; /* the lanes that are blocked in a write to the kernel's cache */
} BlockingRound;

void sample_blocking(BlockingRound *round, Lane *lane, int32_t id);
void end_blocking_round(BlockingRound *round);
