#include "capture/sources/valgrind/instructions/routines.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OWN_ROUTINES = 128 };

#define LOCKING(name, role, type)                                                                  \
    { name, DOES_LOCKING, ROLE_##role, OBJECT_##type, .position = 1 }
#define TRYING(name, role, type)                                                                   \
    { name, DOES_LOCKING, ROLE_##role, OBJECT_##type, .position = 1, .may_give_up = true }
#define WAITING(name)                                                                              \
    { name, DOES_LOCKING, ROLE_WAIT, OBJECT_MUTEX, .position = 2 }
#define DOING(name, what, object)                                                                  \
    { name, DOES_##what, .type = OBJECT_##object }

static const Routine GLIBC_ROUTINES[] = {
    LOCKING("pthread_mutex_lock", ACQUIRE, MUTEX),
    TRYING("pthread_mutex_trylock", ACQUIRE, MUTEX),
    TRYING("pthread_mutex_timedlock", ACQUIRE, MUTEX),
    TRYING("pthread_mutex_clocklock", ACQUIRE, MUTEX),
    LOCKING("pthread_mutex_unlock", RELEASE, MUTEX),
    LOCKING("mtx_lock", ACQUIRE, MUTEX),
    TRYING("mtx_trylock", ACQUIRE, MUTEX),
    TRYING("mtx_timedlock", ACQUIRE, MUTEX),
    LOCKING("mtx_unlock", RELEASE, MUTEX),
    LOCKING("pthread_spin_lock", ACQUIRE, SPIN),
    TRYING("pthread_spin_trylock", ACQUIRE, SPIN),
    LOCKING("pthread_spin_unlock", RELEASE, SPIN),
    LOCKING("pthread_spin_init", RELEASE, SPIN), /* the same code, which may go by either name */
    LOCKING("pthread_rwlock_wrlock", ACQUIRE, RWLOCK),
    TRYING("pthread_rwlock_trywrlock", ACQUIRE, RWLOCK),
    TRYING("pthread_rwlock_timedwrlock", ACQUIRE, RWLOCK),
    TRYING("pthread_rwlock_clockwrlock", ACQUIRE, RWLOCK),
    LOCKING("pthread_rwlock_rdlock", ACQUIRE_SHARED, RWLOCK),
    TRYING("pthread_rwlock_tryrdlock", ACQUIRE_SHARED, RWLOCK),
    TRYING("pthread_rwlock_timedrdlock", ACQUIRE_SHARED, RWLOCK),
    TRYING("pthread_rwlock_clockrdlock", ACQUIRE_SHARED, RWLOCK),
    LOCKING("pthread_rwlock_unlock", RELEASE, RWLOCK),
    WAITING("pthread_cond_wait"),
    WAITING("pthread_cond_timedwait"),
    WAITING("pthread_cond_clockwait"),
    WAITING("cnd_wait"),
    WAITING("cnd_timedwait"),
    DOING("pthread_mutex_init", MAKE, MUTEX),
    DOING("pthread_rwlock_init", MAKE, RWLOCK),
    DOING("mtx_init", MAKE, MUTEX),
    DOING("pthread_cond_signal", SIGNAL, CONDITION),
    DOING("cnd_signal", SIGNAL, CONDITION),
    DOING("pthread_cond_broadcast", BROADCAST, CONDITION),
    DOING("cnd_broadcast", BROADCAST, CONDITION),
    DOING("sem_init", MAKE, SEMAPHORE),
    DOING("sem_post", POST, SEMAPHORE),
    DOING("sem_wait", TAKE, SEMAPHORE),
    DOING("sem_trywait", TAKE, SEMAPHORE),
    DOING("sem_timedwait", TAKE, SEMAPHORE),
    DOING("sem_clockwait", TAKE, SEMAPHORE),
    DOING("pthread_barrier_init", MAKE, BARRIER),
    DOING("pthread_barrier_wait", BARRIER, BARRIER),
    {"pthread_join", .effect = DOES_JOIN},
    {"pthread_timedjoin_np", .effect = DOES_JOIN},
    {"thrd_join", .effect = DOES_JOIN},
    {"confstr", .effect = DOES_MARK},
};

bool routines_add_own(Routines *routines, const char *text, LockRole role, Error *error) {
    Routine routine = {.role = role, .type = OBJECT_OWN_LOCK, .position = 1, .is_own = true};
    size_t length = strlen(text);
    if (length >= 2 && text[length - 2] == ':' && isdigit((unsigned char)text[length - 1])) {
        if (text[length - 1] > '0' + WIRE_ARGUMENTS)
            return FAIL(error, ERROR_INPUT, "%s: only the first %d arguments can be the lock", text,
                        WIRE_ARGUMENTS);
        routine.position = (uint8_t)(text[length - 1] - '0');
        length -= 2;
    }
    if (length == 0 || length >= sizeof routine.name)
        return FAIL(error, ERROR_INPUT, "expected a routine's name of 1 to 255 bytes");
    memcpy(routine.name, text, length);
    for (uint32_t i = 0; i < routines->count; i++)
        if (strcmp(routines->items[i].name, routine.name) == 0)
            return FAIL(error, ERROR_INPUT, "\"%s\" is named twice", routine.name);
    if (routines->count == MOST_OWN_ROUTINES)
        return FAIL(error, ERROR_INPUT, "there are more routines than the limit of %d",
                    MOST_OWN_ROUTINES);
    routines->items[routines->count++] = routine;
    return true;
}

void routines_add_glibc(Routines *routines) {
    _Static_assert(MOST_OWN_ROUTINES + COUNT_OF(GLIBC_ROUTINES) <= MOST_WATCHED_ROUTINES,
                   "all routines fit");
    memcpy(routines->items + routines->count, GLIBC_ROUTINES, sizeof GLIBC_ROUTINES);
    routines->count += COUNT_OF(GLIBC_ROUTINES);
}
