/* Events that come from outside a CPU's own flow, such as interrupts. Timers due at the same time
 * fire in the order in which they were set.
 *
 * Most are set in the order in which they fire, as time slices are. Those wait in a plain queue,
 * and only the others in a binary heap. */
#pragma once

#include "base/memory.h"
#include "sim/ticks.h"

typedef struct {
    Ticks due;
    uint64_t serial;
    uint32_t kind, subject; /* the caller's to define */
} Timer;

typedef struct {
    ARRAY(Timer) queue, heap;
    size_t head; /* the queue's earlier items have fired */
    uint64_t next_serial;
} Timers;

bool timers_add(Timers *timers, Ticks due, uint32_t kind, uint32_t subject);
Timer timers_take_first(Timers *timers);
void timers_free(Timers *timers);

static inline size_t timers_count(const Timers *timers) {
    return timers->heap.count + timers->queue.count - timers->head;
}

/* In no particular order. */
static inline const Timer *timers_at(const Timers *timers, size_t index) {
    return index < timers->heap.count
               ? &timers->heap.items[index]
               : &timers->queue.items[timers->head + index - timers->heap.count];
}

static inline Ticks timers_first_due(const Timers *timers) {
    Ticks queued =
        timers->head < timers->queue.count ? timers->queue.items[timers->head].due : NEVER;
    return timers->heap.count > 0 && timers->heap.items[0].due < queued ? timers->heap.items[0].due
                                                                        : queued;
}
