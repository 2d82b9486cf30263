/* The starts and joins of threads, the unloading of libraries, and the marks of smpsim.h. */
#include <dlfcn.h>
#include <threads.h>

#include "capture/smpsim.h"
#include "capture/sources/preload/library/cpus.h"
#include "capture/sources/preload/library/deadlines.h"
#include "capture/sources/preload/library/probes.h"
#include "capture/sources/preload/library/threads.h"

/* The new thread finds what to run in its lane. NULL if it is not to be watched. */
static Lane *prepare(void (*routine)(void), void *argument, const pthread_attr_t *attributes) {
    uint32_t number = thread_announce_child();
    if (number == 0)
        return NULL;
    Busy busy = own_work_begin();
    Lane *lane = lane_reserve(number);
    if (lane) {
        lane->routine = routine;
        lane->argument = argument;
        lane->routine_site = site_of((uintptr_t)routine);
        lane->affinity = cpus_affinity_for_child(attributes);
    }
    own_work_end(busy);
    return lane;
}

/* A signal handler may have run on the thread first, and have found it a lane of its own. */
static void begin(Lane *lane) {
    this_thread.affinity = lane->affinity;
    Lane *none = NULL;
    if (!__atomic_compare_exchange_n(&this_thread.lane, &none, lane, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        lane_release(lane);
    preload_state();
}

static void *run_posix_thread(void *context) {
    Lane *lane = context;
    void *(*routine)(void *) = (void *(*)(void *))lane->routine;
    void *argument = lane->argument;
    begin(lane);
    return routine(argument);
}

static int run_c11_thread(void *context) {
    Lane *lane = context;
    thrd_start_t routine = (thrd_start_t)lane->routine;
    void *argument = lane->argument;
    begin(lane);
    return routine(argument);
}

static int after_create(int result, Lane *lane) {
    if (result != 0)
        lane_release(lane);
    recorder_forgive_blocking();
    return result;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument) {
    Lane *lane = prepare((void (*)(void))routine, argument, attributes);
    if (!lane)
        return REAL(pthread_create)(thread, attributes, routine, argument);
    return after_create(REAL(pthread_create)(thread, attributes, run_posix_thread, lane), lane);
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    Lane *lane = prepare((void (*)(void))routine, argument, NULL);
    if (!lane)
        return REAL(thrd_create)(thread, routine, argument);
    return after_create(REAL(thrd_create)(thread, run_c11_thread, lane), lane);
}

/* Each thread enters its own number under its pthread_t and its id, once it starts. The first is
 * given to a new thread as soon as the join is over, and the second only much later. So a thread
 * that has ended is looked up by the first before the join, and any other by the second after it.
 */
typedef struct {
    int32_t id;
    uint32_t number;
} Joined;

static Joined begin_join(pthread_t thread) {
    recorder_pause_to_wait();
    int32_t id = thread_id_of(thread);
    return (Joined){id, id ? 0 : table_get(process_key(KEY_POSIX_THREAD, thread))};
}

static int end_join(Joined joined, int result) {
    uint32_t number = joined.id && result == 0
                          ? table_get(process_key(KEY_THREAD_ID, (uint64_t)joined.id))
                          : joined.number;
    ThreadState state = preload_state();
    probe_resumed(state, result == ETIMEDOUT, 0);
    if (result == 0 && number && state == STATE_RECORD)
        recorder_emit(EVENT_JOIN, number, 0, 0);
    return result;
}

#define WRAP_JOINING(name, effect, object, patience, Thread, Result)                               \
    EXPORTED int name(Thread thread, Result result DEADLINE_PARAMETERS_##patience) {               \
        if (preload_state() != STATE_RECORD)                                                       \
            return REAL(name)(thread, result DEADLINE_ARGUMENTS_##patience);                       \
        Joined joined = begin_join(thread);                                                        \
        return end_join(joined, REAL(name)(thread, result DEADLINE_ARGUMENTS_##patience));         \
    }

EACH_JOINING_CALL(WRAP_JOINING)

/* The next library may be loaded at the same addresses. */
EXPORTED int dlclose(void *library) {
    int result = REAL(dlclose)(library);
    process.era++;
    return result;
}

static void name_lock(const void *const *lock_and_name) {
    if (lock_and_name[0] && lock_and_name[1])
        object_give_name(lock_and_name[0], lock_and_name[1]);
}

EXPORTED size_t confstr(int name, char *buffer, size_t size) {
    bool is_mark = name == SMPSIM_MARK_COMMIT || name == SMPSIM_MARK_NAME;
    ThreadState state = is_mark ? preload_state() : STATE_PASS;
    if (state == STATE_PASS)
        return REAL(confstr)(name, buffer, size);
    if (name == SMPSIM_MARK_NAME)
        name_lock((const void *)buffer);
    else if (state == STATE_RECORD)
        recorder_emit(EVENT_COMMIT, 0, 0, 0);
    if (name == SMPSIM_MARK_COMMIT && (state == STATE_MONITOR || shared->commits == 0))
        shared->commits++; /* a recording only needs to know that there are any */
    return 0;
}
