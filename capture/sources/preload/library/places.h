/* Gives modules, call sites and origins their numbers in the shared tables. A result of 0 means
 * that a table is full. Those that return numbers and locations are for a thread that is busy. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

uint32_t module_named(const char *path);
Location location_of(uintptr_t address);
uint32_t site_of(uintptr_t address);

/* For a lock that `caller` is making, or is the first to take. */
uint32_t origin_of_lock(const volatile void *lock, const void *caller, bool is_being_made);
uint32_t origin_named(const char *name);

/* To precede a release while the lane has first holds. */
void origin_note_release(const volatile void *lock, const void *caller);

RecentCall *places_learn_call(RecentCall *call, const void *caller);

HOT_INLINE RecentCall *recent_call_slot(const void *caller) {
    return &this_thread.lane->recent_calls[(uintptr_t)caller / 4 % RECENT_CALLS];
}

HOT_INLINE bool is_recent(const RecentCall *call, const void *caller) {
    return call->caller == caller &&
           call->era == atomic_load_explicit(&process.era, memory_order_relaxed);
}

/* It has the site's number. */
HOT_INLINE RecentCall *recent_call(const void *caller) {
    RecentCall *call = recent_call_slot(caller);
    return LIKELY(is_recent(call, caller)) ? call : places_learn_call(call, caller);
}

/* Finds the program's own file, before the program can change its root. */
void places_init(void);

#pragma GCC visibility pop
