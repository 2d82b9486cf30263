/* Starting programs, waiting for children, and ending without exit's handlers. */
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "capture/launch/executable.h"
#include "capture/sources/preload/library/descriptors.h"
#include "capture/sources/preload/library/launches.h"
#include "capture/sources/preload/library/recorder.h"
#include "capture/sources/preload/library/threads.h"

/* A bad pointer makes the real call fail, and must not crash this first. */
static const char *readable_path(const char *path) {
    int error_number = errno;
    bool is_readable = RAW_CALL(faccessat, -1, path, F_OK) == 0 || errno != EFAULT;
    errno = error_number;
    return is_readable ? path : "";
}

typedef Executable Finder(const char *path);

/* Whether the program would fail to start, or complain, with this library in its environment. */
static bool refuses_library(Finder *find, const char *path) {
    if (!shared || shared->has_sandbox || !descriptor_borrow())
        return false;
    int error_number = errno;
    int cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    bool refuses = executable_refuses_library(find(readable_path(path)));
    pthread_setcancelstate(cancelling, NULL);
    descriptor_return();
    errno = error_number;
    return refuses;
}

static size_t count_entries(char *const environment[]) {
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static char *const *without_library(char *const environment[], char *kept[]) {
    size_t count = 0;
    for (char *const *entry = environment; entry && *entry; entry++)
        if (strncmp(*entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0 ||
            !strstr(*entry, PRELOAD_NAME))
            kept[count++] = *entry;
    kept[count] = NULL;
    return kept;
}

/* Changes `environment` for the rest of the function, if it has to. */
#define SPARE_FROM_LIBRARY(find, path)                                                             \
    bool refuses = refuses_library(find, path);                                                    \
    char *kept[1 + (refuses ? count_entries(environment) : 0)];                                    \
    environment = refuses ? without_library(environment, kept) : environment

/* A child of vfork has its parent's memory, and must leave the parent's lane alone. */
static Launch *begin_exec(const char *path) {
    if (preload_state() == STATE_PASS)
        return NULL;
    if (!is_own_process()) {
        uint32_t announced = this_thread.child;
        this_thread.child = 0; /* or the parent's next child would have it too */
        return launch_announce(readable_path(path), getpid(), announced, 0);
    }
    uint32_t thread = thread_announce_child();
    Busy busy = own_work_begin();
    threads_sample_others(true);
    Launch *launch = launch_announce(readable_path(path), process.id, thread, thread_cpu_ns());
    own_work_end(busy);
    return launch;
}

static void cancel(Launch *launch) {
    if (launch)
        atomic_compare_exchange_strong(&launch->state, &(LaunchState){LAUNCH_PENDING}, LAUNCH_VOID);
}

static int after_failed_exec(Launch *launch, int result) {
    cancel(launch);
    if (launch && is_own_process()) {
        Busy busy = own_work_begin();
        threads_sample_others(false);
        own_work_end(busy);
    } else if (launch) {
        this_thread.child = launch->thread;
    }
    return result;
}

#define EXEC(path, call)                                                                           \
    Launch *launch = begin_exec(path);                                                             \
    return after_failed_exec(launch, call)

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[]) {
    SPARE_FROM_LIBRARY(executable_at, path);
    EXEC(path, REAL(execve)(path, arguments, environment));
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    SPARE_FROM_LIBRARY(executable_of, file);
    EXEC(file, REAL(execvpe)(file, arguments, environment));
}

EXPORTED int execv(const char *path, char *const arguments[]) {
    return execve(path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const arguments[]) {
    return execvpe(file, arguments, environ);
}

EXPORTED int execveat(int folder, const char *path, char *const arguments[],
                      char *const environment[], int flags) {
    EXEC(path, REAL(execveat)(folder, path, arguments, environment, flags));
}

EXPORTED int fexecve(int file, char *const arguments[], char *const environment[]) {
    EXEC("", REAL(fexecve)(file, arguments, environment));
}

typedef enum { LISTED_PATH, LISTED_FILE, LISTED_WITH_ENVIRONMENT } ListedExec;

/* The list is put on the stack, as glibc puts it. */
static int exec_listed(ListedExec form, const char *path, const char *first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    while (va_arg(counted, char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    if (form == LISTED_WITH_ENVIRONMENT)
        return execve(path, arguments, va_arg(rest, char **));
    return form == LISTED_FILE ? execvp(path, arguments) : execv(path, arguments);
}

#define WRAP_LISTED_EXEC(name, form)                                                               \
    EXPORTED int name(const char *path, const char *first, ...) {                                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_listed(form, path, first, rest);                                         \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

WRAP_LISTED_EXEC(execl, LISTED_PATH)
WRAP_LISTED_EXEC(execlp, LISTED_FILE)
WRAP_LISTED_EXEC(execle, LISTED_WITH_ENVIRONMENT)

static Launch *begin_spawn(const char *path) {
    uint32_t thread = thread_announce_child();
    return thread ? launch_announce(readable_path(path), 0, thread, 0) : NULL;
}

static int end_spawn(Launch *launch, int result, pid_t child, pid_t *told) {
    if (result == 0 && told)
        *told = child;
    if (result != 0)
        cancel(launch);
    else if (launch)
        atomic_compare_exchange_strong(&launch->process, &(int32_t){0}, child);
    recorder_forgive_blocking();
    return result;
}

#define WRAP_SPAWN(name, find)                                                                     \
    EXPORTED int name(pid_t *told, const char *path, const posix_spawn_file_actions_t *actions,    \
                      const posix_spawnattr_t *attributes, char *const arguments[],                \
                      char *const environment[]) {                                                 \
        SPARE_FROM_LIBRARY(find, path);                                                            \
        Launch *launch = begin_spawn(path);                                                        \
        pid_t child = 0;                                                                           \
        int result = REAL(name)(&child, path, actions, attributes, arguments, environment);        \
        return end_spawn(launch, result, child, told);                                             \
    }

WRAP_SPAWN(posix_spawn, executable_at)
WRAP_SPAWN(posix_spawnp, executable_of)

#if __GLIBC_PREREQ(2, 39)
/* The child finds its launch by its parent's id. */
#define WRAP_PIDFD_SPAWN(name, find)                                                               \
    EXPORTED int name(int *file, const char *path, const posix_spawn_file_actions_t *actions,      \
                      const posix_spawnattr_t *attributes, char *const arguments[],                \
                      char *const environment[]) {                                                 \
        SPARE_FROM_LIBRARY(find, path);                                                            \
        Launch *launch = begin_spawn(path);                                                        \
        int result = REAL(name)(file, path, actions, attributes, arguments, environment);          \
        return end_spawn(launch, result, 0, NULL);                                                 \
    }

WRAP_PIDFD_SPAWN(pidfd_spawn, executable_at)
WRAP_PIDFD_SPAWN(pidfd_spawnp, executable_of)
#endif

EXPORTED FILE *popen(const char *command, const char *mode) {
    Launch *launch = begin_spawn("sh");
    FILE *stream = REAL(popen)(command, mode);
    end_spawn(launch, !stream, 0, NULL);
    return stream;
}

/* The last image of a process, or 0. */
static uint32_t reap(pid_t child, uint64_t cpu_ns) {
    uint32_t number = child > 0 ? shared->image_count : 0;
    while (number > 0 && shared->images[number].process != child)
        number--;
    if (number > 0) {
        shared->images[number].process = 0; /* the id may be used again */
        shared->images[number].cpu_ns_when_reaped = cpu_ns;
    }
    return number;
}

/* Ends the pause of a wait. One for a child that was not recorded stays in the trace as blocking.
 */
static void after_wait(pid_t ended_child, uint64_t cpu_ns, int options) {
    uint32_t image = reap(ended_child, cpu_ns);
    uint32_t microseconds = recorder_resume();
    if (preload_state() != STATE_RECORD)
        return;
    if (image)
        recorder_emit(LOG_REAP, image, 0, options & WNOHANG ? FLAG_TRIED : 0);
    else if (microseconds > 0)
        recorder_emit(EVENT_BLOCKED, 0, microseconds, 0);
}

EXPORTED pid_t wait4(pid_t wanted, int *status, int options, struct rusage *usage) {
    if (preload_state() != STATE_RECORD)
        return REAL(wait4)(wanted, status, options, usage);
    int own_status = 0;
    struct rusage own_usage;
    status = status ? status : &own_status;
    usage = usage ? usage : &own_usage;
    recorder_pause_to_wait();
    pid_t child = REAL(wait4)(wanted, status, options, usage);
    bool has_ended = child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status));
    after_wait(has_ended ? child : 0, has_ended ? cpu_ns_in(usage) : 0, options);
    return child;
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage) {
    return wait4(-1, status, options, usage);
}

EXPORTED pid_t waitpid(pid_t wanted, int *status, int options) {
    return wait4(wanted, status, options, NULL);
}

EXPORTED pid_t wait(int *status) {
    return wait4(-1, status, 0, NULL);
}

EXPORTED int waitid(idtype_t type, id_t wanted, siginfo_t *details, int options) {
    if (preload_state() != STATE_RECORD || !details)
        return REAL(waitid)(type, wanted, details, options);
    recorder_pause_to_wait();
    int result = REAL(waitid)(type, wanted, details, options);
    bool has_ended =
        result == 0 && (details->si_code == CLD_EXITED || details->si_code == CLD_KILLED ||
                        details->si_code == CLD_DUMPED);
    after_wait(has_ended ? details->si_pid : 0, 0, options);
    return result;
}

/* glibc starts the shell, and waits for it, without passing here. */
EXPORTED int system(const char *command) {
    Launch *launch = begin_spawn("sh");
    recorder_pause_to_wait();
    int status = REAL(system)(command);
    if (status == -1)
        cancel(launch);
    if (launch && shared->mode == WATCH_RECORD)
        after_wait(launch->process, 0, 0);
    return status;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
EXPORTED void _exit(int status) {
    threads_before_exit();
    for (;;)
        REAL(_exit)(status);
}

EXPORTED void _Exit(int status) {
    _exit(status);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
