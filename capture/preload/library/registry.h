/* Gives each lock, other object, call site and thread of this process its number in the shared
 * tables. A result of 0 means that a table is full. */
#pragma once

#include "capture/preload/library/map.h"

#pragma GCC visibility push(hidden)

extern Map objects_by_address, sites_by_caller, logs_by_thread;

/* Changes whenever an address loses its identity. */
extern _Atomic uint64_t registry_era;

/* With `is_new`, the address starts a new identity. `name` may be NULL. */
uint32_t registry_add_object(const volatile void *address, bool is_new, const char *name);
uint32_t registry_add_site(const void *caller);
void registry_set(Map *map, uint64_t key, uint32_t value);
void registry_forget(const volatile void *address);
void registry_forget_unloaded(void);
void registry_after_fork(void);

/* Guards all changes, and is not held while the program's code runs. */
void registry_lock(void);
void registry_unlock(void);

HOT_INLINE uint32_t registry_object(const volatile void *address) {
    uint32_t object = map_get(&objects_by_address, (uintptr_t)address);
    return LIKELY(object) ? object : registry_add_object(address, false, NULL);
}

HOT_INLINE uint32_t registry_site(const void *caller) {
    uint32_t site = map_get(&sites_by_caller, (uintptr_t)caller);
    return LIKELY(site) ? site : registry_add_site(caller);
}

#pragma GCC visibility pop
