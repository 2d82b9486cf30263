/* Condition variables, semaphores and barriers. Serial numbers put their events in one order, from
 * which smpsim later works out who woke whom. */
#include <semaphore.h>
#include <threads.h>

#include "capture/preload/library/probes.h"

static void emit_in_order(EventType type, const void *address) {
    uint32_t object = registry_object(address);
    recorder_emit(type, object, recorder_serial(), 0);
}

typedef struct {
    uint32_t condition;
    Request mutex;
    ThreadState state;
    uint64_t began;
} Wait;

static Wait begin_wait(const void *condition, const void *mutex, const void *caller) {
    Wait wait = {0, {mutex, OBJECT_MUTEX, 0, caller}, .state = preload_state()};
    probe_releasing(wait.state, mutex, OBJECT_MUTEX);
    if (wait.state == STATE_RECORD)
        recorder_emit(EVENT_WAIT_BEGIN, wait.condition = registry_object(condition),
                      recorder_serial(), 0);
    wait.began = clock_ticks();
    return wait;
}

/* The condition may have been destroyed by now, so it is not looked up again. */
static int end_wait(Wait wait, int result) {
    probe_resumed(wait.state);
    if (wait.state == STATE_RECORD && result == 0)
        recorder_emit(EVENT_WAIT_END, wait.condition, recorder_serial(), 0);
    else
        probe_timed_out(wait.state, wait.condition, wait.began);
    if (result != EPERM) /* else it never had the mutex */
        probe_acquired(wait.state, wait.mutex, 0);
    return result;
}

#define WAIT_FOR_CONDITION(call)                                                                   \
    Wait wait = begin_wait(condition, mutex, CALLER);                                              \
    return end_wait(wait, call)

EXPORTED int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    WAIT_FOR_CONDITION(REAL(pthread_cond_wait)(condition, mutex));
}

EXPORTED int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    const struct timespec *deadline) {
    WAIT_FOR_CONDITION(REAL(pthread_cond_timedwait)(condition, mutex, deadline));
}

EXPORTED int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    clockid_t clock, const struct timespec *deadline) {
    WAIT_FOR_CONDITION(REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

EXPORTED int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    WAIT_FOR_CONDITION(REAL(cnd_wait)(condition, mutex));
}

EXPORTED int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline) {
    WAIT_FOR_CONDITION(REAL(cnd_timedwait)(condition, mutex, deadline));
}

#define WAKE(event, address, call)                                                                 \
    if (preload_state() != STATE_RECORD)                                                           \
        return call;                                                                               \
    emit_in_order(event, address);                                                                 \
    int result = call;                                                                             \
    recorder_resume();                                                                             \
    return result

EXPORTED int pthread_cond_signal(pthread_cond_t *condition) {
    WAKE(EVENT_SIGNAL, condition, REAL(pthread_cond_signal)(condition));
}

EXPORTED int pthread_cond_broadcast(pthread_cond_t *condition) {
    WAKE(EVENT_BROADCAST, condition, REAL(pthread_cond_broadcast)(condition));
}

EXPORTED int cnd_signal(cnd_t *condition) {
    WAKE(EVENT_SIGNAL, condition, REAL(cnd_signal)(condition));
}

EXPORTED int cnd_broadcast(cnd_t *condition) {
    WAKE(EVENT_BROADCAST, condition, REAL(cnd_broadcast)(condition));
}

EXPORTED int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    return probe_made(REAL(pthread_cond_init)(condition, attributes), condition, OBJECT_CONDITION,
                      IS_PROCESS_SHARED(pthread_condattr_getpshared, attributes), 0);
}

EXPORTED int pthread_cond_destroy(pthread_cond_t *condition) {
    return probe_destroyed(REAL(pthread_cond_destroy)(condition), condition);
}

EXPORTED int sem_post(sem_t *semaphore) {
    WAKE(EVENT_POST, semaphore, REAL(sem_post)(semaphore));
}

static int after_take(int result, uint32_t semaphore, uint64_t began) {
    recorder_resume();
    if (result == 0)
        recorder_emit(EVENT_TAKE, semaphore, recorder_serial(), 0);
    else if (errno == ETIMEDOUT)
        probe_timed_out(STATE_RECORD, semaphore, began);
    return result;
}

#define TAKE_SEMAPHORE(call)                                                                       \
    if (preload_state() != STATE_RECORD)                                                           \
        return call;                                                                               \
    uint32_t object = registry_object(semaphore);                                                  \
    uint64_t began = probe_waiting(STATE_RECORD);                                                  \
    return after_take(call, object, began)

EXPORTED int sem_wait(sem_t *semaphore) {
    TAKE_SEMAPHORE(REAL(sem_wait)(semaphore));
}

EXPORTED int sem_trywait(sem_t *semaphore) {
    TAKE_SEMAPHORE(REAL(sem_trywait)(semaphore));
}

EXPORTED int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    TAKE_SEMAPHORE(REAL(sem_timedwait)(semaphore, deadline));
}

EXPORTED int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    TAKE_SEMAPHORE(REAL(sem_clockwait)(semaphore, clock, deadline));
}

EXPORTED int sem_init(sem_t *semaphore, int is_shared, unsigned value) {
    return probe_made(REAL(sem_init)(semaphore, is_shared, value), semaphore, OBJECT_SEMAPHORE,
                      is_shared, value);
}

EXPORTED int sem_destroy(sem_t *semaphore) {
    return probe_destroyed(REAL(sem_destroy)(semaphore), semaphore);
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier) {
    if (preload_state() != STATE_RECORD)
        return REAL(pthread_barrier_wait)(barrier);
    uint32_t number = registry_object(barrier);
    Object *object = &shared->objects[number];
    recorder_emit(EVENT_BARRIER, number, object->count ? object->counter++ / object->count : 0, 0);
    int result = REAL(pthread_barrier_wait)(barrier);
    recorder_resume();
    return result;
}

EXPORTED int pthread_barrier_init(pthread_barrier_t *barrier,
                                  const pthread_barrierattr_t *attributes, unsigned count) {
    return probe_made(REAL(pthread_barrier_init)(barrier, attributes, count), barrier,
                      OBJECT_BARRIER, IS_PROCESS_SHARED(pthread_barrierattr_getpshared, attributes),
                      count);
}

EXPORTED int pthread_barrier_destroy(pthread_barrier_t *barrier) {
    return probe_destroyed(REAL(pthread_barrier_destroy)(barrier), barrier);
}
