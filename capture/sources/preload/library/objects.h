/* Gives each life of a lock, or of another object, its number in the shared table. 0 means that the
 * table is full. An object with room for a stamp carries its own number, as
 * capture/sources/stamps.h explains. Spin locks and condition variables have none, and go by their
 * addresses. */
#pragma once

#include <pthread.h>

#include "capture/sources/preload/library/table.h"
#include "capture/sources/stamps.h"

#pragma GCC visibility push(hidden)

/* Any of the mutex types stands for all three, and either reader-writer type for both. */
HOT_INLINE _Atomic uint32_t *stamp_of(const volatile void *address, ObjectType type) {
    char *bytes = (char *)address;
    switch (type) {
    case OBJECT_MUTEX:
    case OBJECT_ADAPTIVE_MUTEX:
    case OBJECT_PI_MUTEX:
        return (void *)(bytes +
                        mutex_stamp_offset(((const pthread_mutex_t *)bytes)->__data.__kind));
    case OBJECT_RWLOCK:
    case OBJECT_WRITERS_RWLOCK:
        return (void *)(bytes + RWLOCK_STAMP_OFFSET);
    case OBJECT_SEMAPHORE:
        return (void *)(bytes + SEMAPHORE_STAMP_OFFSET);
    case OBJECT_BARRIER:
        return (void *)(bytes + BARRIER_STAMP_OFFSET);
    case OBJECT_SPIN:
    case OBJECT_CONDITION:
    case OBJECT_FUTEX:
    case OBJECT_SIGNALS:
    case OBJECT_RUNTIME_LOCK:
    case OBJECT_HEIR_LOCK:
    case OBJECT_KERNEL_MUTEX:
    case OBJECT_KERNEL_RWLOCK:
    case OBJECT_KERNEL_RWSEM:
    case OBJECT_OWN_LOCK:
    case OBJECT_TAS_LOCK:
    case OBJECT_YIELDING_LOCK:
    case OBJECT_TICKET_LOCK:
    case OBJECT_QUEUE_LOCK:
    case OBJECT_SPINNING_RWLOCK:
    case OBJECT_WORD:
    case OBJECT_SPIN_WORD:
    case OBJECT_CHANNEL:
    case OBJECT_LINE:
        break;
    }
    return NULL;
}

/* A copy of an object, such as a forked child's, has a stamp that is not its own. */
HOT_INLINE uint32_t object_stamped(const volatile void *address, uint32_t stamp) {
    if (UNLIKELY(stamp >> OBJECT_BITS != shared->stamp_check))
        return 0;
    const Object *object = &shared->objects[stamp % MOST_OBJECTS];
    bool is_own = (object->address == (uintptr_t)address && object->image == process.image) ||
                  (object->is_process_shared &&
                   (object->address - (uintptr_t)address) % SMALLEST_PAGE_BYTES == 0);
    return is_own ? stamp % MOST_OBJECTS : 0;
}

/* Returns 0 if the object's present life has not been seen yet. */
HOT_INLINE uint32_t object_find(const volatile void *address, ObjectType type) {
    _Atomic uint32_t *stamp = stamp_of(address, type);
    if (stamp)
        return object_stamped(address, atomic_load_explicit(stamp, memory_order_acquire));
    uint32_t object = table_get(process_key(KEY_ADDRESS, (uintptr_t)address));
    return shared->objects[object].type == type ? object : 0;
}

typedef struct {
    const volatile void *address;
    ObjectType type;
    const void *caller;
    bool is_being_made; /* by an init call, which gives the next two */
    bool may_be_shared;
    uint32_t parameter;
} Sighting;

uint32_t object_begin_life(const Sighting *sighting);

/* For an object that is not in the program's memory, or that must not be looked at. */
uint32_t object_with_key(uint64_t key, ObjectType type);

/* The object must be sure to exist until this returns. */
HOT_INLINE uint32_t object_of(const volatile void *address, ObjectType type, const void *caller) {
    uint32_t number = object_find(address, type);
    if (UNLIKELY(!number))
        return object_begin_life(&(Sighting){address, type, .caller = caller});
    _Atomic uint32_t *user = &shared->objects[number].user;
    uint32_t known = atomic_load_explicit(user, memory_order_relaxed);
    if (UNLIKELY(known != SEVERAL_THREADS && known != this_thread.lane->thread))
        atomic_store_explicit(user, SEVERAL_THREADS, memory_order_relaxed);
    return number;
}

/* For smpsim_name_lock, which does not say what type the lock is. */
void object_give_name(const volatile void *address, const char *name);

#pragma GCC visibility pop
