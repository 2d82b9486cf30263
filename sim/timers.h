/* Events that come from outside a CPU's own flow, such as interrupts: a binary heap. Timers due at
 * the same time fire in the order in which they were set. */
#pragma once

#include "sim/memory.h"
#include "sim/ticks.h"

typedef struct {
    Ticks due;
    uint64_t serial;
    uint32_t kind, subject; /* the caller's to define */
} Timer;

typedef struct {
    ARRAY(Timer) heap;
    uint64_t next_serial;
} Timers;

bool timers_add(Timers *timers, Ticks due, uint32_t kind, uint32_t subject);
Timer timers_take_first(Timers *timers);
void timers_free(Timers *timers);

static inline Ticks timers_first_due(const Timers *timers) {
    return timers->heap.count > 0 ? timers->heap.items[0].due : NEVER;
}
