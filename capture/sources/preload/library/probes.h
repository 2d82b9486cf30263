/* What the wrappers tell the recorder or the monitor about a lock. */
#pragma once

#include "capture/sources/preload/library/monitor.h"
#include "capture/sources/preload/library/recorder.h"

typedef struct {
    const volatile void *lock;
    ObjectType type;
    int flags;
    const void *caller;
} Request;

HOT_INLINE const volatile struct __pthread_mutex_s *mutex_in(Request request) {
    return request.type == OBJECT_MUTEX ? &((const volatile pthread_mutex_t *)request.lock)->__data
                                        : NULL;
}

/* Only the outermost pair of a recursive mutex counts. To be asked while holding it. */
HOT_INLINE bool is_reentered(Request request) {
    return mutex_in(request) && mutex_in(request)->__count > 1;
}

/* `wait_began` is 0 if there was no wait. */
HOT_INLINE void probe_acquired(ThreadState state, Request request, uint64_t wait_began) {
    if (state == STATE_PASS || is_reentered(request))
        return;
    if (state == STATE_MONITOR) {
        monitor_acquired(request.lock, request.type, request.caller, request.flags & FLAG_SHARED,
                         wait_began);
        return;
    }
    uint32_t object = object_of(request.lock, request.type, request.caller);
    recorder_emit(EVENT_ACQUIRE, object, recent_call(request.caller)->site, request.flags);
}

/* The release may be one that fails, of a lock that is not held or not even initialised. So it
 * begins no object's life. */
HOT_INLINE void probe_releasing(ThreadState state, Request request) {
    if (state == STATE_PASS || is_reentered(request))
        return;
    if (state == STATE_MONITOR && this_thread.timed_holds > 0)
        monitor_end_hold(request.lock);
    if (UNLIKELY(this_thread.lane->first_hold_count > 0))
        origin_note_release(request.lock, request.caller);
    if (state == STATE_MONITOR)
        return;
    const volatile struct __pthread_mutex_s *mutex = mutex_in(request);
    bool is_foreign = mutex && mutex->__owner != this_thread.id && mutex->__owner != 0;
    if (UNLIKELY(is_foreign) && mutex_checks_its_owner(mutex->__kind))
        return;
    recorder_emit(EVENT_RELEASE, object_find(request.lock, request.type), 0,
                  is_foreign ? FLAG_FOREIGN : 0);
}

/* Ends the pause of a wait. If it has timed out, it replays as a sleep. */
static inline void probe_resumed(ThreadState state, bool has_timed_out, uint32_t object) {
    uint32_t microseconds = recorder_resume();
    if (state == STATE_RECORD && has_timed_out && microseconds > 0)
        recorder_emit(EVENT_TIMEOUT, object, microseconds, 0);
}

/* To follow an init call, whose result it passes on. */
static inline int probe_made(int result, Sighting sighting) {
    ThreadState state = preload_state();
    sighting.is_being_made = true;
    if (result == 0 &&
        (state == STATE_RECORD || (state == STATE_MONITOR && object_is_lock(sighting.type))))
        object_begin_life(&sighting);
    return result;
}

/* A signal handler may have forked during a wait, so the state is asked for again after one. */
static inline ThreadState state_after_wait(ThreadState before) {
    return before == STATE_PASS ? STATE_PASS : preload_state();
}
