/* Mutexes, spin locks and reader-writer locks, of POSIX and of C11. Each acquisition tries first,
 * so a contention is exactly a try that failed. */
#include <sys/single_threaded.h>
#include <threads.h>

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

static int after_wait(int result, bool has_timed_out, Request request, uint64_t began) {
    ThreadState state = preload_state();
    probe_resumed(state, has_timed_out,
                  has_timed_out && state == STATE_RECORD ? object_find(request.lock, request.type)
                                                         : 0);
    if (has_lock(result))
        probe_acquired(state, request, began);
    return result;
}

/* Some calls refuse a bad deadline even when the lock is free, so those are not tried first. */
static bool is_valid(clockid_t clock, const struct timespec *deadline) {
    const struct timespec *volatile given = deadline; /* glibc allows NULL, though it says not to */
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && given &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000;
}

#define TRY_IF_VALID(clock, try_call) (is_valid(clock, deadline) ? (try_call) : UNTRIED_BUT_FREE)

/* The body of a wrapper. The two calls are evaluated only when their turn comes. */
#define TRY_THEN_WAIT(request, try_call, wait_call)                                                \
    if (preload_state() == STATE_PASS)                                                             \
        return wait_call;                                                                          \
    int tried = try_call;                                                                          \
    if (LIKELY(has_lock(tried)))                                                                   \
        return after_try(tried, request);                                                          \
    recorder_pause();                                                                              \
    uint64_t began = tried == UNTRIED_BUT_FREE ? 0 : clock_ticks();                                \
    int result = wait_call;                                                                        \
    return after_wait(result, result == ETIMEDOUT || result == thrd_timedout, request, began)

#define MUTEX(flags) ((Request){mutex, OBJECT_MUTEX, flags, CALLER})
#define SPIN(flags) ((Request){lock, OBJECT_SPIN, flags, CALLER})
#define RWLOCK(flags) ((Request){lock, OBJECT_RWLOCK, flags, CALLER})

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

/* A failed trylock can leave an unrecoverable mutex locked, so a robust one is only looked at. */
static int try_mutex(pthread_mutex_t *mutex) {
    if (mutex->__data.__kind & KIND_ROBUST)
        return mutex->__data.__lock == 0 ? UNTRIED_BUT_FREE : EBUSY;
    return REAL(pthread_mutex_trylock)(mutex);
}

__attribute__((noinline)) static int lock_slowly(pthread_mutex_t *mutex, const void *caller) {
    TRY_THEN_WAIT(((Request){mutex, OBJECT_MUTEX, 0, caller}), try_mutex(mutex),
                  REAL(pthread_mutex_lock)(mutex));
}

__attribute__((noinline)) static int after_plain_lock(pthread_mutex_t *mutex, const void *caller) {
    return after_try(0, (Request){mutex, OBJECT_MUTEX, 0, caller});
}

/* The commonest case under the monitor makes no call, and so needs no stack frame. */
EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex) {
    ThreadState state = known_state();
    if (UNLIKELY((state != STATE_MONITOR && state != STATE_RECORD) || !take_plain_mutex(mutex)))
        return lock_slowly(mutex, CALLER);
    if (state == STATE_MONITOR && LIKELY(monitor_count_quickly(mutex, CALLER)))
        return 0;
    return after_plain_lock(mutex, CALLER);
}

EXPORTED int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return after_try(REAL(pthread_mutex_trylock)(mutex), MUTEX(FLAG_TRIED));
}

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    TRY_THEN_WAIT(MUTEX(FLAG_TRIED), try_mutex(mutex),
                  REAL(pthread_mutex_timedlock)(mutex, deadline));
}

EXPORTED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *deadline) {
    TRY_THEN_WAIT(MUTEX(FLAG_TRIED), TRY_IF_VALID(clock, try_mutex(mutex)),
                  REAL(pthread_mutex_clocklock)(mutex, clock, deadline));
}

/* With waiters, the unlock calls the kernel, and that is no part of the work that follows. */
HOT_INLINE bool begin_unlock(pthread_mutex_t *mutex, const void *caller) {
    ThreadState state = preload_state();
    probe_releasing(state, (Request){mutex, OBJECT_MUTEX, 0, caller});
    int word = mutex->__data.__lock;
    bool wakes = state == STATE_RECORD && (word == 2 || word < 0); /* the sign is FUTEX_WAITERS */
    if (UNLIKELY(wakes))
        recorder_pause();
    return wakes;
}

static int after_waking(int result) {
    recorder_resume();
    return result;
}

__attribute__((noinline)) static int unlock_slowly(pthread_mutex_t *mutex, const void *caller) {
    if (UNLIKELY(begin_unlock(mutex, caller)))
        return after_waking(REAL(pthread_mutex_unlock)(mutex));
    return REAL(pthread_mutex_unlock)(mutex);
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    if (LIKELY(this_thread.state == STATE_MONITOR && this_thread.timed_holds == 0))
        return REAL(pthread_mutex_unlock)(mutex);
    return unlock_slowly(mutex, CALLER);
}

EXPORTED int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes) {
    return probe_made(REAL(pthread_mutex_init)(mutex, attributes),
                      (Sighting){mutex, OBJECT_MUTEX, .caller = CALLER});
}

/* In glibc, a C11 mutex is a POSIX one, and success is 0 for both. */
EXPORTED int mtx_lock(mtx_t *mutex) {
    TRY_THEN_WAIT(MUTEX(0), REAL(mtx_trylock)(mutex), REAL(mtx_lock)(mutex));
}

EXPORTED int mtx_trylock(mtx_t *mutex) {
    return after_try(REAL(mtx_trylock)(mutex), MUTEX(FLAG_TRIED));
}

EXPORTED int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline) {
    TRY_THEN_WAIT(MUTEX(FLAG_TRIED), REAL(mtx_trylock)(mutex),
                  REAL(mtx_timedlock)(mutex, deadline));
}

EXPORTED int mtx_unlock(mtx_t *mutex) {
    if (UNLIKELY(begin_unlock((pthread_mutex_t *)mutex, CALLER)))
        return after_waking(REAL(mtx_unlock)(mutex));
    return REAL(mtx_unlock)(mutex);
}

EXPORTED int mtx_init(mtx_t *mutex, int type) {
    return probe_made(REAL(mtx_init)(mutex, type),
                      (Sighting){mutex, OBJECT_MUTEX, .caller = CALLER});
}

/* On one CPU, spinning would only keep the holder from running. */
static int await_spin_lock(pthread_spinlock_t *lock) {
    while (known_state() == STATE_RECORD && shared->is_confined && !shared->is_deep) {
        if (REAL(pthread_spin_trylock)(lock) == 0)
            return 0;
        REAL(sched_yield)();
    }
    return REAL(pthread_spin_lock)(lock);
}

EXPORTED int pthread_spin_lock(pthread_spinlock_t *lock) {
    TRY_THEN_WAIT(SPIN(0), REAL(pthread_spin_trylock)(lock), await_spin_lock(lock));
}

EXPORTED int pthread_spin_trylock(pthread_spinlock_t *lock) {
    return after_try(REAL(pthread_spin_trylock)(lock), SPIN(FLAG_TRIED));
}

EXPORTED int pthread_spin_unlock(pthread_spinlock_t *lock) {
    probe_releasing(preload_state(), SPIN(0));
    return REAL(pthread_spin_unlock)(lock);
}

EXPORTED int pthread_spin_init(pthread_spinlock_t *lock, int is_shared) {
    return probe_made(REAL(pthread_spin_init)(lock, is_shared),
                      (Sighting){lock, OBJECT_SPIN, CALLER, .may_be_shared = is_shared});
}

/* The four ways to take one side of a reader-writer lock. */
#define WRAP_RWLOCK(side, flags)                                                                   \
    EXPORTED int pthread_rwlock_##side(pthread_rwlock_t *lock) {                                   \
        TRY_THEN_WAIT(RWLOCK(flags), REAL(pthread_rwlock_try##side)(lock),                         \
                      REAL(pthread_rwlock_##side)(lock));                                          \
    }                                                                                              \
    EXPORTED int pthread_rwlock_try##side(pthread_rwlock_t *lock) {                                \
        return after_try(REAL(pthread_rwlock_try##side)(lock), RWLOCK((flags) | FLAG_TRIED));      \
    }                                                                                              \
    EXPORTED int pthread_rwlock_timed##side(pthread_rwlock_t *lock,                                \
                                            const struct timespec *deadline) {                     \
        TRY_THEN_WAIT(RWLOCK((flags) | FLAG_TRIED),                                                \
                      TRY_IF_VALID(CLOCK_REALTIME, REAL(pthread_rwlock_try##side)(lock)),          \
                      REAL(pthread_rwlock_timed##side)(lock, deadline));                           \
    }                                                                                              \
    EXPORTED int pthread_rwlock_clock##side(pthread_rwlock_t *lock, clockid_t clock,               \
                                            const struct timespec *deadline) {                     \
        TRY_THEN_WAIT(RWLOCK((flags) | FLAG_TRIED),                                                \
                      TRY_IF_VALID(clock, REAL(pthread_rwlock_try##side)(lock)),                   \
                      REAL(pthread_rwlock_clock##side)(lock, clock, deadline));                    \
    }

WRAP_RWLOCK(rdlock, FLAG_SHARED)
WRAP_RWLOCK(wrlock, 0)

EXPORTED int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    probe_releasing(preload_state(), RWLOCK(0));
    return REAL(pthread_rwlock_unlock)(lock);
}

EXPORTED int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes) {
    return probe_made(REAL(pthread_rwlock_init)(lock, attributes),
                      (Sighting){lock, OBJECT_RWLOCK, .caller = CALLER});
}
