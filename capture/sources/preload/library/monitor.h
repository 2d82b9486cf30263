/* Counts acquisitions and times waits and holds. A lock's counters change only while it is held, so
 * they need no atomic instructions, except for readers'. */
#pragma once

#include "capture/sources/preload/library/objects.h"
#include "capture/sources/preload/library/places.h"

#pragma GCC visibility push(hidden)

/* `wait_began` is 0 if there was no wait. */
void monitor_acquired(const volatile void *lock, ObjectType type, const void *caller,
                      bool is_shared, uint64_t wait_began);
void monitor_end_hold(const volatile void *lock);

/* Counts an uncontended acquisition of a default mutex, unless that takes more than an increment.
 */
HOT_INLINE bool monitor_count_quickly(const pthread_mutex_t *mutex, const void *caller) {
    const RecentCall *call = recent_call_slot(caller);
    const _Atomic uint32_t *stamp = (const void *)((const char *)mutex + MUTEX_STAMP_OFFSET);
    if (call->lock != mutex || !is_recent(call, caller) ||
        call->stamp != atomic_load_explicit(stamp, memory_order_relaxed))
        return false;
    SiteTally *tally = call->tally;
    uint64_t count = atomic_load_explicit(&tally->acquisitions, memory_order_relaxed) + 1;
    if (count >= atomic_load_explicit(&tally->next_timed, memory_order_relaxed))
        return false;
    atomic_store_explicit(&tally->acquisitions, count, memory_order_relaxed);
    return true;
}

#pragma GCC visibility pop
