/* Condition variables, semaphores and barriers. Serial numbers put their events in one order, from
 * which smpsim later works out who woke whom. */
#include <semaphore.h>
#include <threads.h>

#include "capture/sources/preload/library/deadlines.h"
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

#define WRAP_WAITING(name, effect, object, patience, Condition, Mutex)                             \
    EXPORTED int name(Condition condition, Mutex mutex DEADLINE_PARAMETERS_##patience) {           \
        Wait wait = begin_wait(condition, mutex, CALLER);                                          \
        return end_wait(&wait, REAL(name)(condition, mutex DEADLINE_ARGUMENTS_##patience));        \
    }

EACH_WAITING_CALL(WRAP_WAITING)

/* Returns whether it comes from a signal handler, in the middle of a wait. */
static bool begin_waking(EventType event, const void *address, ObjectType type) {
    bool was_waiting = is_inside_wait();
    uint32_t object = object_of(address, type, NULL);
    recorder_emit(event, object, recorder_serial(), 0);
    recorder_pause();
    return was_waiting;
}

static int end_waking(bool was_waiting, int result) {
    recorder_resume();
    if (was_waiting)
        recorder_pause_to_wait();
    return result;
}

#define WRAP_WAKING(name, effect, object, patience, Awaited)                                       \
    EXPORTED int name(Awaited awaited) {                                                           \
        if (preload_state() != STATE_RECORD)                                                       \
            return REAL(name)(awaited);                                                            \
        bool was_waiting = begin_waking(event_of_waking(DOES_##effect), awaited, OBJECT_##object); \
        return end_waking(was_waiting, REAL(name)(awaited));                                       \
    }

EACH_WAKING_CALL(WRAP_WAKING)

static int after_take(int result, uint32_t semaphore) {
    ThreadState state = preload_state();
    probe_resumed(state, result != 0 && errno == ETIMEDOUT, semaphore);
    if (result == 0 && state == STATE_RECORD)
        recorder_emit(EVENT_TAKE, semaphore, recorder_serial(), 0);
    return result;
}

#define WRAP_TAKING(name, effect, object, patience, Semaphore)                                     \
    EXPORTED int name(Semaphore semaphore DEADLINE_PARAMETERS_##patience) {                        \
        if (preload_state() != STATE_RECORD)                                                       \
            return REAL(name)(semaphore DEADLINE_ARGUMENTS_##patience);                            \
        uint32_t number = object_of(semaphore, OBJECT_##object, CALLER);                           \
        recorder_pause_to_wait();                                                                  \
        return after_take(REAL(name)(semaphore DEADLINE_ARGUMENTS_##patience), number);            \
    }

EACH_TAKING_CALL(WRAP_TAKING)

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
