/* Condition variables, semaphores and barriers. Serial numbers put their events in one order, from
 * which smpsim later works out who woke whom. */
#include <semaphore.h>
#include <threads.h>

#include "capture/sources/preload/library/probes.h"

typedef struct {
    Request mutex;
    ThreadState state;
    uint32_t condition;
} Wait;

static Wait begin_wait(const void *condition, const void *mutex, const void *caller) {
    Wait wait = {{mutex, OBJECT_MUTEX, 0, caller}, .state = preload_state()};
    probe_releasing(wait.state, wait.mutex);
    if (wait.state == STATE_RECORD) {
        wait.condition = object_of(condition, OBJECT_CONDITION, NULL);
        recorder_emit(EVENT_WAIT_BEGIN, wait.condition, recorder_serial(), 0);
        recorder_pause_to_wait();
    }
    return wait;
}

/* The condition may have been destroyed by now, so it is not looked up again. */
static int end_wait(const Wait *wait, int result) {
    ThreadState state = state_after_wait(wait->state);
    probe_resumed(state, result != 0, wait->condition);
    if (state == STATE_RECORD && result == 0)
        recorder_emit(EVENT_WAIT_END, wait->condition, recorder_serial(), 0);
    if (result != EPERM && result != ENOTRECOVERABLE) /* else it does not have the mutex */
        probe_acquired(state, wait->mutex, 0);
    return result;
}

#define WAIT_FOR_CONDITION(call)                                                                   \
    Wait wait = begin_wait(condition, mutex, CALLER);                                              \
    return end_wait(&wait, call)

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

static void begin_waking(EventType event, const void *address, ObjectType type) {
    uint32_t object = object_of(address, type, NULL);
    recorder_emit(event, object, recorder_serial(), 0);
    recorder_pause();
}

#define WAKE(event, address, call)                                                                 \
    if (preload_state() != STATE_RECORD)                                                           \
        return call;                                                                               \
    bool was_waiting = is_inside_wait();                                                           \
    begin_waking(event, address, (event) == EVENT_POST ? OBJECT_SEMAPHORE : OBJECT_CONDITION);     \
    int result = call;                                                                             \
    recorder_resume();                                                                             \
    if (was_waiting)                                                                               \
        recorder_pause_to_wait();                                                                  \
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

EXPORTED int sem_post(sem_t *semaphore) {
    WAKE(EVENT_POST, semaphore, REAL(sem_post)(semaphore));
}

static int after_take(int result, uint32_t semaphore) {
    ThreadState state = preload_state();
    probe_resumed(state, result != 0 && errno == ETIMEDOUT, semaphore);
    if (result == 0 && state == STATE_RECORD)
        recorder_emit(EVENT_TAKE, semaphore, recorder_serial(), 0);
    return result;
}

#define TAKE_SEMAPHORE(call)                                                                       \
    if (preload_state() != STATE_RECORD)                                                           \
        return call;                                                                               \
    uint32_t object = object_of(semaphore, OBJECT_SEMAPHORE, CALLER);                              \
    recorder_pause_to_wait();                                                                      \
    return after_take(call, object)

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
    return probe_made(REAL(sem_init)(semaphore, is_shared, value),
                      (Sighting){semaphore, OBJECT_SEMAPHORE, CALLER, .may_be_shared = is_shared});
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier) {
    if (preload_state() != STATE_RECORD)
        return REAL(pthread_barrier_wait)(barrier);
    uint32_t number = object_of(barrier, OBJECT_BARRIER, NULL);
    Object *object = &shared->objects[number];
    recorder_emit(EVENT_BARRIER, number,
                  object->parameter ? object->counter++ / object->parameter : 0, 0);
    recorder_pause_to_wait();
    int result = REAL(pthread_barrier_wait)(barrier);
    recorder_resume();
    return result;
}

EXPORTED int pthread_barrier_init(pthread_barrier_t *barrier,
                                  const pthread_barrierattr_t *attributes, unsigned count) {
    int sharing = PTHREAD_PROCESS_PRIVATE;
    if (attributes)
        pthread_barrierattr_getpshared(attributes, &sharing);
    return probe_made(REAL(pthread_barrier_init)(barrier, attributes, count),
                      (Sighting){barrier, OBJECT_BARRIER,
                                 .may_be_shared = sharing == PTHREAD_PROCESS_SHARED,
                                 .parameter = count});
}
