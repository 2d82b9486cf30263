/* Counts acquisitions and times waits and holds. A lock's counters change only while it is held, so
 * they need no atomic instructions, except for readers'. */
#pragma once

#include "capture/preload/library/registry.h"

#pragma GCC visibility push(hidden)

extern PER_THREAD uint32_t timed_hold_count;

SiteTally *monitor_add_tally(uint32_t object, ObjectType type, const void *caller);
void monitor_note_wait(SiteTally *tally, uint64_t began);
void monitor_begin_hold(SiteTally *tally, const volatile void *lock);
void monitor_end_hold(const volatile void *lock);

HOT_INLINE SiteTally *monitor_tally(uint32_t object, ObjectType type, const void *caller) {
    uint32_t number = atomic_load_explicit(&shared->objects[object].counter, memory_order_acquire);
    for (; number;
         number = atomic_load_explicit(&shared->tallies[number].next, memory_order_relaxed))
        if (LIKELY(shared->tallies[number].caller == caller))
            return &shared->tallies[number];
    return monitor_add_tally(object, type, caller);
}

/* Each thread remembers the tally that it last used at each of a few call sites. */
typedef struct {
    const volatile void *lock;
    const void *caller;
    uint64_t era;
    SiteTally *tally;
} RecentTally;

enum { RECENT_TALLIES = 32 };
extern PER_THREAD RecentTally recent_tallies[RECENT_TALLIES];

HOT_INLINE RecentTally *recent_tally_for(const void *caller) {
    return &recent_tallies[(uintptr_t)caller / 4 % RECENT_TALLIES];
}

/* Counts an uncontended, exclusive acquisition, unless that would take more than an increment. */
HOT_INLINE bool monitor_count_quickly(const volatile void *lock, const void *caller) {
    const RecentTally *recent = recent_tally_for(caller);
    if (recent->lock != lock || recent->caller != caller ||
        recent->era != atomic_load_explicit(&registry_era, memory_order_relaxed))
        return false;
    SiteTally *tally = recent->tally;
    uint64_t count = atomic_load_explicit(&tally->acquisitions, memory_order_relaxed) + 1;
    if (count >= atomic_load_explicit(&tally->next_timed, memory_order_relaxed))
        return false;
    atomic_store_explicit(&tally->acquisitions, count, memory_order_relaxed);
    return true;
}

/* `wait_began` is 0 if there was no wait. */
HOT_INLINE void monitor_acquired(const volatile void *lock, ObjectType type, const void *caller,
                                 bool is_shared, uint64_t wait_began) {
    SiteTally *tally = monitor_tally(registry_object(lock), type, caller);
    *recent_tally_for(caller) = (RecentTally){
        lock, caller, atomic_load_explicit(&registry_era, memory_order_relaxed), tally};
    uint64_t count = atomic_load_explicit(&tally->acquisitions, memory_order_relaxed) + 1;
    if (is_shared)
        count = ++tally->acquisitions;
    else
        atomic_store_explicit(&tally->acquisitions, count, memory_order_relaxed);
    if (wait_began)
        monitor_note_wait(tally, wait_began);
    if (UNLIKELY(count >= atomic_load_explicit(&tally->next_timed, memory_order_relaxed)))
        monitor_begin_hold(tally, lock);
}

HOT_INLINE void monitor_releasing(const volatile void *lock) {
    if (UNLIKELY(timed_hold_count > 0))
        monitor_end_hold(lock);
}

#pragma GCC visibility pop
