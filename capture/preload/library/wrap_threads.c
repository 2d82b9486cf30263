/* The starts and ends of threads, processes and libraries, and the marks of smpsim.h. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "capture/preload/library/probes.h"
#include "capture/smpsim.h"

/* The new thread finds what to run in its log. */
static Log *prepare(void (*routine)(void), void *argument) {
    uint32_t number = preload_state() == STATE_RECORD ? recorder_prepare_child() : 0;
    if (number == 0)
        return NULL;
    shared->logs[number].routine = routine;
    shared->logs[number].argument = argument;
    return &shared->logs[number];
}

static void begin(const Log *log) {
    recorder.promised_log = (uint32_t)(log - shared->logs);
    preload_state();
}

static void *run_posix_thread(void *argument) {
    const Log *log = argument;
    begin(log);
    return ((void *(*)(void *))log->routine)(log->argument);
}

static int run_c11_thread(void *argument) {
    const Log *log = argument;
    begin(log);
    return ((thrd_start_t)log->routine)(log->argument);
}

static int after_create(int result, const pthread_t *thread, const Log *log) {
    if (result == 0)
        registry_set(&logs_by_thread, *thread, (uint32_t)(log - shared->logs));
    return result;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument) {
    Log *log = prepare((void (*)(void))routine, argument);
    if (!log)
        return REAL(pthread_create)(thread, attributes, routine, argument);
    return after_create(REAL(pthread_create)(thread, attributes, run_posix_thread, log), thread,
                        log);
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    Log *log = prepare((void (*)(void))routine, argument);
    if (!log)
        return REAL(thrd_create)(thread, routine, argument);
    return after_create(REAL(thrd_create)(thread, run_c11_thread, log), thread, log);
}

static void after_join(uint32_t log, int flags) {
    recorder_resume();
    if (log)
        recorder_emit(EVENT_JOIN, log, 0, flags);
}

#define JOIN_THREAD(call)                                                                          \
    if (preload_state() != STATE_RECORD)                                                           \
        return call;                                                                               \
    uint32_t log = map_get(&logs_by_thread, thread);                                               \
    probe_waiting(STATE_RECORD);                                                                   \
    int outcome = call;                                                                            \
    after_join(outcome == 0 ? log : 0, 0);                                                         \
    return outcome

EXPORTED int pthread_join(pthread_t thread, void **result) {
    JOIN_THREAD(REAL(pthread_join)(thread, result));
}

EXPORTED int pthread_timedjoin_np(pthread_t thread, void **result,
                                  const struct timespec *deadline) {
    JOIN_THREAD(REAL(pthread_timedjoin_np)(thread, result, deadline));
}

EXPORTED int thrd_join(thrd_t thread, int *result) {
    JOIN_THREAD(REAL(thrd_join)(thread, result));
}

/* The wait for a child that was not recorded stays in the trace as blocking. */
static void after_child(pid_t child, int flags) {
    uint32_t log = recorder_log_of_process(child);
    if (log == 0)
        return;
    shared->logs[log].thread_id = 0; /* the number may be used again */
    after_join(log, flags);
}

EXPORTED pid_t wait4(pid_t process, int *status, int options, struct rusage *usage) {
    if (preload_state() != STATE_RECORD)
        return REAL(wait4)(process, status, options, usage);
    int own_status = 0;
    status = status ? status : &own_status;
    probe_waiting(STATE_RECORD);
    pid_t child = REAL(wait4)(process, status, options, usage);
    bool has_ended = child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status));
    if (has_ended)
        after_child(child, options & WNOHANG ? FLAG_TRIED : 0);
    return child;
}

/* glibc waits for the shell without passing here. The shell is the process's first new child. */
EXPORTED int system(const char *command) {
    if (preload_state() != STATE_RECORD)
        return REAL(system)(command);
    probe_waiting(STATE_RECORD);
    uint32_t log = shared->log_count + 1;
    uint32_t process = recorder_log_of_process(getpid());
    int status = REAL(system)(command);
    while (log <= shared->log_count &&
           (shared->logs[log].parent != process || shared->logs[log].routine))
        log++;
    if (log <= shared->log_count && shared->logs[log].thread_id)
        after_child(shared->logs[log].thread_id, 0);
    return status;
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage) {
    return wait4(-1, status, options, usage);
}

EXPORTED pid_t waitpid(pid_t process, int *status, int options) {
    return wait4(process, status, options, NULL);
}

EXPORTED pid_t wait(int *status) {
    return wait4(-1, status, 0, NULL);
}

/* The child of a vfork has its parent's memory, and must leave its log alone. */
EXPORTED void _exit(int status) {
    if (thread_state == STATE_RECORD && recorder.log->thread_id == gettid())
        recorder_emit(EVENT_WORK, 0, 0, 0);
    for (;;)
        REAL(_exit)(status);
}

EXPORTED int dlclose(void *library) {
    int result = REAL(dlclose)(library);
    if (preload_state() != STATE_PASS)
        registry_forget_unloaded();
    return result;
}

static void name_lock(const void *const *lock_and_name) {
    if (lock_and_name[0] && lock_and_name[1])
        registry_add_object(lock_and_name[0], false, lock_and_name[1]);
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
    else
        shared->commits++;
    return 0;
}
