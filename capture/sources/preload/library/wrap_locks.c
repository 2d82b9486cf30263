/* Mutexes, spin locks and reader-writer locks, of POSIX and of C11. Each acquisition tries first,
 * so a contention is exactly a try that failed. */
#include <sys/single_threaded.h>
#include <threads.h>

#include "capture/sources/preload/library/deadlines.h"
#include "capture/sources/preload/library/probes.h"

enum { UNTRIED_BUT_FREE = -1 };

/* EOWNERDEAD comes with a robust mutex. */
HOT_INLINE bool has_lock(int result) {
    return result == 0 || result == EOWNERDEAD;
}

HOT_INLINE int after_try(int result, Request request) {
    if (has_lock(result))
        probe_acquired(preload_state(), request, 0);
    return result;
}

static int after_wait(int result, Request request, uint64_t began) {
    ThreadState state = preload_state();
    bool has_timed_out = result == ETIMEDOUT || result == thrd_timedout;
    probe_resumed(state, has_timed_out,
                  has_timed_out && state == STATE_RECORD ? object_find(request.lock, request.type)
                                                         : 0);
    if (has_lock(result))
        probe_acquired(state, request, began);
    return result;
}

/* What glibc's lock does for a free mutex of the default kind, in half the time of its trylock.
 * These fields are part of its binary interface. */
HOT_INLINE bool take_plain_mutex(pthread_mutex_t *mutex) {
    int free = 0;
    if (mutex->__data.__kind != PTHREAD_MUTEX_NORMAL || !is_next_to_glibc)
        return false;
    if (__libc_single_threaded && mutex->__data.__lock == 0)
        mutex->__data.__lock = 1;
    else if (!__atomic_compare_exchange_n(&mutex->__data.__lock, &free, 1, false, __ATOMIC_ACQUIRE,
                                          __ATOMIC_RELAXED))
        return false;
    mutex->__data.__owner = this_thread.id;
    mutex->__data.__nusers++;
    return true;
}

HOT_INLINE bool take_at_once(void *mutex) {
    ThreadState state = known_state();
    return LIKELY(state == STATE_MONITOR || state == STATE_RECORD) && take_plain_mutex(mutex);
}

__attribute__((noinline)) static int after_plain_lock(void *mutex, const void *caller) {
    return after_try(0, (Request){mutex, OBJECT_MUTEX, 0, caller});
}

/* The commonest case under the monitor makes no call, and so needs no stack frame. */
HOT_INLINE int after_taking_at_once(void *mutex, const void *caller) {
    if (known_state() == STATE_MONITOR && LIKELY(monitor_count_quickly(mutex, caller)))
        return 0;
    return after_plain_lock(mutex, caller);
}

/* A failed trylock can leave an unrecoverable mutex locked, so a robust one is only looked at. */
HOT_INLINE bool may_be_tried(Request request) {
    return !mutex_in(request) || !(mutex_in(request)->__kind & KIND_ROBUST);
}

HOT_INLINE int look_at(Request request) {
    return mutex_in(request) && mutex_in(request)->__lock != 0 ? EBUSY : UNTRIED_BUT_FREE;
}

/* On one CPU, spinning would only keep the holder from running. Returns whether it took it. */
HOT_INLINE bool take_spin_lock_by_yielding(Request request) {
    while (request.type == OBJECT_SPIN && known_state() == STATE_RECORD && shared->is_confined &&
           !shared->is_deep) {
        if (REAL(pthread_spin_trylock)((pthread_spinlock_t *)request.lock) == 0)
            return true;
        REAL(sched_yield)();
    }
    return false;
}

/* Some calls refuse a bad deadline even when the lock is free, so those are not tried first. In
 * glibc, a C11 mutex is a POSIX one, and success is 0 for both. */
#define WRAP_LOCKING(name, effect, object, patience, Lock, try_name)                               \
    __attribute__((noinline)) static int watch_##name(Lock lock DEADLINE_PARAMETERS_##patience,    \
                                                      const void *caller) {                        \
        Request request = {lock, OBJECT_##object,                                                  \
                           flags_of_acquisition(DOES_##effect, WAITS_##patience), caller};         \
        if (WAITS_##patience == WAITS_NEVER)                                                       \
            return after_try(REAL(try_name)(lock), request);                                       \
        if (preload_state() == STATE_PASS)                                                         \
            return REAL(name)(lock DEADLINE_ARGUMENTS_##patience);                                 \
        int tried = DEADLINE_IS_VALID_##patience && may_be_tried(request) ? REAL(try_name)(lock)   \
                                                                          : look_at(request);      \
        if (LIKELY(has_lock(tried)))                                                               \
            return after_try(tried, request);                                                      \
        recorder_pause();                                                                          \
        uint64_t began = tried == UNTRIED_BUT_FREE ? 0 : clock_ticks();                            \
        int result = take_spin_lock_by_yielding(request)                                           \
                         ? 0                                                                       \
                         : REAL(name)(lock DEADLINE_ARGUMENTS_##patience);                         \
        return after_wait(result, request, began);                                                 \
    }                                                                                              \
    EXPORTED int name(Lock lock DEADLINE_PARAMETERS_##patience) {                                  \
        if (OBJECT_##object == OBJECT_MUTEX && WAITS_##patience == WAITS_FOREVER &&                \
            take_at_once((void *)lock))                                                            \
            return after_taking_at_once((void *)lock, CALLER);                                     \
        return watch_##name(lock DEADLINE_ARGUMENTS_##patience, CALLER);                           \
    }

EACH_LOCKING_CALL(WRAP_LOCKING)

/* With waiters, a mutex's unlock calls the kernel, and that is no part of the work that follows. */
HOT_INLINE bool begin_unlock(Request request) {
    ThreadState state = preload_state();
    probe_releasing(state, request);
    int word = mutex_in(request) ? mutex_in(request)->__lock : 0;
    bool wakes = state == STATE_RECORD && (word == 2 || word < 0); /* the sign is FUTEX_WAITERS */
    if (UNLIKELY(wakes))
        recorder_pause();
    return wakes;
}

static int after_waking(int result) {
    recorder_resume();
    return result;
}

HOT_INLINE bool may_go_unwatched(ObjectType type) {
    return type == OBJECT_MUTEX && this_thread.state == STATE_MONITOR &&
           this_thread.timed_holds == 0;
}

#define WRAP_UNLOCKING(name, effect, object, patience, Lock)                                       \
    __attribute__((noinline)) static int watch_##name(Lock lock, const void *caller) {             \
        if (UNLIKELY(begin_unlock((Request){lock, OBJECT_##object, 0, caller})))                   \
            return after_waking(REAL(name)(lock));                                                 \
        return REAL(name)(lock);                                                                   \
    }                                                                                              \
    EXPORTED int name(Lock lock) {                                                                 \
        if (LIKELY(may_go_unwatched(OBJECT_##object)))                                             \
            return REAL(name)(lock);                                                               \
        return watch_##name(lock, CALLER);                                                         \
    }

EACH_UNLOCKING_CALL(WRAP_UNLOCKING)

EXPORTED int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes) {
    return probe_made(REAL(pthread_mutex_init)(mutex, attributes),
                      (Sighting){mutex, OBJECT_MUTEX, .caller = CALLER});
}

EXPORTED int mtx_init(mtx_t *mutex, int type) {
    return probe_made(REAL(mtx_init)(mutex, type),
                      (Sighting){mutex, OBJECT_MUTEX, .caller = CALLER});
}

EXPORTED int pthread_spin_init(pthread_spinlock_t *lock, int is_shared) {
    return probe_made(REAL(pthread_spin_init)(lock, is_shared),
                      (Sighting){lock, OBJECT_SPIN, CALLER, .may_be_shared = is_shared});
}

EXPORTED int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes) {
    return probe_made(REAL(pthread_rwlock_init)(lock, attributes),
                      (Sighting){lock, OBJECT_RWLOCK, .caller = CALLER});
}
