/* The calls of POSIX and C11 threads that smpsim recognises, and what each one means. The preloaded
 * library makes its wrappers from these rows. The instruction tracer, which has no library in the
 * program, looks for the same names among the symbols. */
#pragma once

#include "capture/history/event.h"

typedef enum {
    DOES_ACQUIRE,
    DOES_ACQUIRE_SHARED,
    DOES_RELEASE,
    DOES_WAIT, /* on a condition, with a mutex that it lets go of meanwhile */
    DOES_MAKE,
    DOES_SIGNAL,
    DOES_BROADCAST,
    DOES_POST,
    DOES_TAKE,
    DOES_ARRIVE,
    DOES_JOIN,
    DOES_MARK, /* of smpsim.h */
} CallEffect;

static inline bool effect_is_on_lock(CallEffect effect) {
    return effect <= DOES_WAIT;
}

/* How long a call may wait. The last two take further parameters. */
typedef enum { WAITS_FOREVER, WAITS_NEVER, WAITS_TIMED, WAITS_CLOCKED } CallPatience;

/* A row is: the name, DOES_, OBJECT_, WAITS_, and then what a wrapper needs to know. */
/* clang-format off */

/* Then the type of its first parameter, and the call that tries it without waiting. */
#define EACH_LOCKING_CALL(CALL) \
    CALL(pthread_mutex_lock,      ACQUIRE, MUTEX, FOREVER, pthread_mutex_t *, pthread_mutex_trylock) \
    CALL(pthread_mutex_trylock,   ACQUIRE, MUTEX, NEVER,   pthread_mutex_t *, pthread_mutex_trylock) \
    CALL(pthread_mutex_timedlock, ACQUIRE, MUTEX, TIMED,   pthread_mutex_t *, pthread_mutex_trylock) \
    CALL(pthread_mutex_clocklock, ACQUIRE, MUTEX, CLOCKED, pthread_mutex_t *, pthread_mutex_trylock) \
    CALL(mtx_lock,                ACQUIRE, MUTEX, FOREVER, mtx_t *, mtx_trylock) \
    CALL(mtx_trylock,             ACQUIRE, MUTEX, NEVER,   mtx_t *, mtx_trylock) \
    CALL(mtx_timedlock,           ACQUIRE, MUTEX, TIMED,   mtx_t *, mtx_trylock) \
    CALL(pthread_spin_lock,       ACQUIRE, SPIN, FOREVER, pthread_spinlock_t *, pthread_spin_trylock) \
    CALL(pthread_spin_trylock,    ACQUIRE, SPIN, NEVER,   pthread_spinlock_t *, pthread_spin_trylock) \
    EACH_CALL_OF_RWLOCK_SIDE(CALL, wrlock, ACQUIRE) \
    EACH_CALL_OF_RWLOCK_SIDE(CALL, rdlock, ACQUIRE_SHARED)

#define EACH_CALL_OF_RWLOCK_SIDE(CALL, side, effect) \
    CALL(pthread_rwlock_##side,      effect, RWLOCK, FOREVER, pthread_rwlock_t *, pthread_rwlock_try##side) \
    CALL(pthread_rwlock_try##side,   effect, RWLOCK, NEVER,   pthread_rwlock_t *, pthread_rwlock_try##side) \
    CALL(pthread_rwlock_timed##side, effect, RWLOCK, TIMED,   pthread_rwlock_t *, pthread_rwlock_try##side) \
    CALL(pthread_rwlock_clock##side, effect, RWLOCK, CLOCKED, pthread_rwlock_t *, pthread_rwlock_try##side)

/* Then the type of its parameter. */
#define EACH_UNLOCKING_CALL(CALL) \
    CALL(pthread_mutex_unlock,  RELEASE, MUTEX,  NEVER, pthread_mutex_t *) \
    CALL(mtx_unlock,            RELEASE, MUTEX,  NEVER, mtx_t *) \
    CALL(pthread_spin_unlock,   RELEASE, SPIN,   NEVER, pthread_spinlock_t *) \
    CALL(pthread_rwlock_unlock, RELEASE, RWLOCK, NEVER, pthread_rwlock_t *)

/* Then the types of its first two parameters. */
#define EACH_WAITING_CALL(CALL) \
    CALL(pthread_cond_wait,      WAIT, MUTEX, FOREVER, pthread_cond_t *, pthread_mutex_t *) \
    CALL(pthread_cond_timedwait, WAIT, MUTEX, TIMED,   pthread_cond_t *, pthread_mutex_t *) \
    CALL(pthread_cond_clockwait, WAIT, MUTEX, CLOCKED, pthread_cond_t *, pthread_mutex_t *) \
    CALL(cnd_wait,               WAIT, MUTEX, FOREVER, cnd_t *, mtx_t *) \
    CALL(cnd_timedwait,          WAIT, MUTEX, TIMED,   cnd_t *, mtx_t *)

/* Then the type of its first parameter, in these three. */
#define EACH_WAKING_CALL(CALL) \
    CALL(pthread_cond_signal,    SIGNAL,    CONDITION, NEVER, pthread_cond_t *) \
    CALL(pthread_cond_broadcast, BROADCAST, CONDITION, NEVER, pthread_cond_t *) \
    CALL(cnd_signal,             SIGNAL,    CONDITION, NEVER, cnd_t *) \
    CALL(cnd_broadcast,          BROADCAST, CONDITION, NEVER, cnd_t *) \
    CALL(sem_post,               POST,      SEMAPHORE, NEVER, sem_t *)

#define EACH_TAKING_CALL(CALL) \
    CALL(sem_wait,      TAKE, SEMAPHORE, FOREVER, sem_t *) \
    CALL(sem_trywait,   TAKE, SEMAPHORE, NEVER,   sem_t *) \
    CALL(sem_timedwait, TAKE, SEMAPHORE, TIMED,   sem_t *) \
    CALL(sem_clockwait, TAKE, SEMAPHORE, CLOCKED, sem_t *)

/* No two of these have the same parameters, so their wrappers are written out. */
#define EACH_OTHER_CALL(CALL) \
    CALL(pthread_mutex_init,   MAKE,   MUTEX,     NEVER,   pthread_mutex_t *) \
    CALL(mtx_init,             MAKE,   MUTEX,     NEVER,   mtx_t *) \
    CALL(pthread_spin_init,    MAKE,   SPIN,      NEVER,   pthread_spinlock_t *) \
    CALL(pthread_rwlock_init,  MAKE,   RWLOCK,    NEVER,   pthread_rwlock_t *) \
    CALL(sem_init,             MAKE,   SEMAPHORE, NEVER,   sem_t *) \
    CALL(pthread_barrier_init, MAKE,   BARRIER,   NEVER,   pthread_barrier_t *) \
    CALL(pthread_barrier_wait, ARRIVE, BARRIER,   FOREVER, pthread_barrier_t *)

/* Then the types of its first two parameters. These have no object: WORD is not used. */
#define EACH_JOINING_CALL(CALL) \
    CALL(pthread_join,         JOIN, WORD, FOREVER, pthread_t, void **) \
    CALL(pthread_tryjoin_np,   JOIN, WORD, NEVER,   pthread_t, void **) \
    CALL(pthread_timedjoin_np, JOIN, WORD, TIMED,   pthread_t, void **) \
    CALL(pthread_clockjoin_np, JOIN, WORD, CLOCKED, pthread_t, void **) \
    CALL(thrd_join,            JOIN, WORD, FOREVER, thrd_t, int *)

#define EACH_PTHREAD_CALL(CALL) \
    EACH_LOCKING_CALL(CALL) EACH_UNLOCKING_CALL(CALL) EACH_WAITING_CALL(CALL) \
    EACH_WAKING_CALL(CALL) EACH_TAKING_CALL(CALL) EACH_OTHER_CALL(CALL) EACH_JOINING_CALL(CALL)
/* clang-format on */

static inline int flags_of_acquisition(CallEffect effect, CallPatience patience) {
    return (effect == DOES_ACQUIRE_SHARED ? FLAG_SHARED : 0) |
           (effect != DOES_WAIT && patience != WAITS_FOREVER ? FLAG_TRIED : 0);
}

/* For a call of EACH_WAKING_CALL. */
static inline EventType event_of_waking(CallEffect effect) {
    return effect == DOES_POST     ? EVENT_POST
           : effect == DOES_SIGNAL ? EVENT_SIGNAL
                                   : EVENT_BROADCAST;
}
