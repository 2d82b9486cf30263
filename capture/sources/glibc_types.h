/* The types of glibc's locks, from the attributes that they keep inside them. */
#pragma once

#include <pthread.h>

#include "capture/history/event.h"
#include "capture/sources/stamps.h"

static inline ObjectType type_of_mutex(int kind) {
    if (kind & KIND_INHERITS_PRIORITY)
        return OBJECT_PI_MUTEX;
    return (kind & (KIND_TYPE_MASK | KIND_ROBUST)) == KIND_ADAPTIVE ? OBJECT_ADAPTIVE_MUTEX
                                                                    : OBJECT_MUTEX;
}

/* With PTHREAD_RWLOCK_PREFER_WRITER_NP, readers still get in while a writer waits. */
static inline ObjectType type_of_rwlock(int preference) {
    return preference == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP ? OBJECT_WRITERS_RWLOCK
                                                                      : OBJECT_RWLOCK;
}
