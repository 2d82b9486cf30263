/* What the wrappers tell the recorder or the monitor about a lock. */
#pragma once

#include <pthread.h>

#include "capture/preload/library/monitor.h"
#include "capture/preload/library/recorder.h"

typedef struct {
    const volatile void *lock;
    ObjectType type;
    int flags;
    const void *caller;
} Request;

/* Only the outermost pair of a recursive mutex counts. To be asked while holding it. */
HOT_INLINE bool is_reentered(const volatile void *lock, ObjectType type) {
    return type == OBJECT_MUTEX && ((const volatile pthread_mutex_t *)lock)->__data.__count > 1;
}

HOT_INLINE void probe_acquired(ThreadState state, Request request, uint64_t wait_began) {
    if (state == STATE_PASS || is_reentered(request.lock, request.type))
        return;
    if (state == STATE_MONITOR)
        monitor_acquired(request.lock, request.type, request.caller, request.flags & FLAG_SHARED,
                         wait_began);
    else
        recorder_emit(EVENT_ACQUIRE, registry_object(request.lock), registry_site(request.caller),
                      request.flags | (int)request.type << 8);
}

HOT_INLINE void probe_releasing(ThreadState state, const volatile void *lock, ObjectType type) {
    if (state == STATE_PASS || is_reentered(lock, type))
        return;
    if (state == STATE_MONITOR)
        monitor_releasing(lock);
    else
        recorder_emit(EVENT_RELEASE, registry_object(lock), 0, 0);
}

/* Brackets a call that may wait. Returns when it began. */
static inline uint64_t probe_waiting(ThreadState state) {
    if (state == STATE_RECORD)
        recorder_emit(EVENT_WORK, 0, 0, 0);
    return clock_ticks();
}

static inline void probe_resumed(ThreadState state) {
    if (state == STATE_RECORD)
        recorder_resume();
}

static inline void probe_timed_out(ThreadState state, uint32_t object, uint64_t began) {
    if (state == STATE_RECORD)
        recorder_emit(EVENT_TIMEOUT, object,
                      whole_microseconds((double)(clock_ticks() - began) * shared->ns_per_tick), 0);
}

/* To follow an init call, whose result it passes on. */
static inline int probe_made(int result, const volatile void *address, ObjectType type,
                             bool is_process_shared, uint32_t count) {
    ThreadState state = preload_state();
    if (result != 0 || state == STATE_PASS || (state == STATE_MONITOR && !object_is_lock(type)))
        return result;
    uint32_t object = registry_add_object(address, true, NULL);
    shared->objects[object].is_process_shared = is_process_shared && object;
    shared->objects[object].count = count;
    return result;
}

static inline int probe_destroyed(int result, const volatile void *address) {
    if (result == 0 && preload_state() != STATE_PASS)
        registry_forget(address);
    return result;
}

/* Whether an init call's attributes, which may be NULL, ask for sharing between processes. */
#define IS_PROCESS_SHARED(getter, attributes)                                                      \
    (__extension__({                                                                               \
        int sharing = PTHREAD_PROCESS_PRIVATE;                                                     \
        if (attributes)                                                                            \
            getter(attributes, &sharing);                                                          \
        sharing == PTHREAD_PROCESS_SHARED;                                                         \
    }))
