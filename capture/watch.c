#include "capture/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ctrl_c.h"
#include "capture/launch/executable.h"
#include "capture/launch/host.h"
#include "capture/locate.h"
#include "capture/preload/sampler.h"

/* glibc's loader expands $ORIGIN, and this climbs back from there to the root. musl's does not, and
 * passes in silence over a library that it cannot find, where it would fail on one that it found.
 */
#define EIGHT_UP "/../../../../../../../.."
#define ROOT_FOR_GLIBC_ALONE "$ORIGIN" EIGHT_UP EIGHT_UP EIGHT_UP EIGHT_UP

static const char *find_library(Arena *arena, Error *error) {
    const char *path = locate_helper(PRELOAD_NAME, arena, error);
    if (!path || !strpbrk(path, " :"))
        return path;
    error_set(error, ERROR_SYSTEM,
              "%s: LD_PRELOAD cannot take a path with a space or a colon; move smpsim", path);
    return NULL;
}

static bool is_variable(const char *entry, const char *name) {
    return strncmp(entry, name, strlen(name)) == 0 && entry[strlen(name)] == '=';
}

static bool has_arena_limit(void) {
    const char *tunables = getenv("GLIBC_TUNABLES");
    return getenv("MALLOC_ARENA_MAX") || (tunables && strstr(tunables, "arena_max"));
}

/* What malloc would allow on the CPUs that the program is told of. It counts them by itself. */
static uint32_t arena_limit(const Shared *shared) {
    enum { ARENAS_PER_CPU = 8 };
    return ARENAS_PER_CPU * (shared->told_cpus ? shared->told_cpus : host_allowed_cpu_count());
}

/* AddressSanitizer would refuse to start behind a preloaded library. */
static char **make_environment(const Watch *watch, const char *library, Arena *arena) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = ARENA_NEW(arena, char *, count + 6);
    if (!entries)
        return NULL;
    const char *others = getenv("LD_PRELOAD");
    entries[0] = arena_format(arena, "LD_PRELOAD=%s%s" ROOT_FOR_GLIBC_ALONE "%s",
                              others ? others : "", others ? ":" : "", library);
    entries[1] =
        arena_format(arena, SHARED_PATH_VARIABLE "=/proc/%d/fd/%d", getpid(), watch->memory.file);
    const char *options = getenv("ASAN_OPTIONS");
    entries[2] =
        arena_format(arena, "ASAN_OPTIONS=verify_asan_link_order=0:%s", options ? options : "");
    size_t to = 3;
    /* On one CPU, an OpenMP thread that spins only keeps the one that it waits for from running.
     * The deep tracer sees to that itself. */
    static char no_spinning[] = "OMP_WAIT_POLICY=passive";
    bool has_fewer_cpus = watch->shared->runs_on_one_cpu || watch->shared->mode == WATCH_PRETEND;
    if (has_fewer_cpus && !watch->shared->is_deep && !getenv("OMP_WAIT_POLICY"))
        entries[to++] = no_spinning;
    if (has_fewer_cpus && !has_arena_limit() &&
        !(entries[to++] = arena_format(arena, "MALLOC_ARENA_MAX=%u", arena_limit(watch->shared))))
        return NULL;
    for (size_t from = 0; from < count; from++)
        if (!is_variable(environ[from], "LD_PRELOAD") &&
            !is_variable(environ[from], "ASAN_OPTIONS") &&
            !is_variable(environ[from], SHARED_PATH_VARIABLE))
            entries[to++] = environ[from];
    return entries[0] && entries[1] && entries[2] ? entries : NULL;
}

static sigset_t handled_signals(void) {
    static const int numbers[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

/* As a shell does, it takes a file that has no "#!" line and is no program for a shell script. */
static int spawn_as_shell_would(pid_t *child, const posix_spawn_file_actions_t *actions,
                                const posix_spawnattr_t *attributes, char *const *command,
                                char **environment) {
    int problem = posix_spawnp(child, command[0], actions, attributes, command, environment);
    char path[PATH_MAX];
    if (problem != ENOEXEC || executable_of(command[0]).linkage != LINKED_UNKNOWN ||
        !locate_command(command[0], path, sizeof path))
        return problem;
    size_t count = 1;
    while (command[count])
        count++;
    char **words = calloc(count + 2, sizeof *words);
    if (!words)
        return ENOMEM;
    words[0] = "/bin/sh";
    words[1] = path;
    memcpy(words + 2, command + 1, count * sizeof *words);
    problem = posix_spawn(child, words[0], actions, attributes, words, environment);
    free(words);
    return problem;
}

/* A child inherits its parent's CPUs, so ours are narrowed while it starts. */
static bool spawn(Watch *watch, WatchOptions options, char **environment, Error *error) {
    int input = -1;
    if (options.input && !same_input_begin_run(options.input, &input, error))
        return false;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &watch->old_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (options.discards_output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    cpu_set_t all = host_allowed_cpus();
    cpu_set_t some = options.cpus ? host_best_cpus(options.cpus) : all;
    sched_setaffinity(0, sizeof some, &some);
    watch->began_ns = clock_ns(CLOCK_MONOTONIC);
    int problem =
        spawn_as_shell_would(&watch->child, &actions, &attributes, options.command, environment);
    sigpending(&watch->early_signals);
    sched_setaffinity(0, sizeof all, &all);
    if (input >= 0)
        close(input);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem == 0 || FAIL(error, problem == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                                "%s: cannot run it: %s", options.command[0], strerror(problem));
}

static void start_profiler(Watch *watch, WatchOptions options) {
    const Shared *shared = watch->shared;
    cpu_set_t cpus = options.runs_on_one_cpu ? shared->one_cpu : shared->real_cpus;
    if (shared->uses_perf_events)
        profiler_open(&watch->profiler, &cpus, !options.is_delayed);
    else
        watch->profiler.obstacle = "SMPSIM_PERF_EVENTS is 0. Record it again without that";
}

static bool spawn_with_library(Watch *watch, WatchOptions options, Error *error) {
    Arena arena = {0};
    const char *library = find_library(&arena, error);
    bool has_started = library && shared_memory_make(&watch->memory, options.mode,
                                                     options.told_cpus, !options.is_deep, error);
    if (has_started) {
        Shared *shared = watch->shared = watch->memory.shared;
        shared->window = options.is_delayed ? WINDOW_NOT_YET : WINDOW_OPEN;
        shared->times_every_hold = options.times_every_hold;
        shared->is_confined = shared->runs_on_one_cpu = options.runs_on_one_cpu;
        shared->is_deep = options.is_deep;
        shared->event_cost = options.is_deep; /* there is none to measure */

        if (options.is_profiled)
            start_profiler(watch, options);
        char **environment = executable_refuses_library(executable_of(options.command[0]))
                                 ? environ
                                 : make_environment(watch, library, &arena);
        has_started =
            environment ? spawn(watch, options, environment, error) : FAIL_NO_MEMORY(error);
    }
    arena_free(&arena);
    return has_started;
}

bool watch_start(Watch *watch, WatchOptions options, Error *error) {
    *watch = (Watch){.memory.file = -1, .input = options.input};
    sigset_t handled = handled_signals();
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the command's status would be lost */
    sigprocmask(SIG_BLOCK, &handled, &watch->old_mask);
    bool has_started = options.mode == WATCH_FROM_OUTSIDE
                           ? spawn(watch, options, environ, error)
                           : spawn_with_library(watch, options, error);
    if (!has_started)
        watch_free(watch);
    return has_started;
}

/* A signal that smpsim was started to ignore, as under nohup, asks nothing. */
static void take_signal(Watch *watch, const siginfo_t *details) {
    int number = details->si_signo;
    struct sigaction action;
    if (number == SIGCHLD || sigaction(number, NULL, &action) != 0)
        return;
    bool asks_to_end = number != SIGUSR1 && number != SIGUSR2 && action.sa_handler != SIG_IGN;
    if (asks_to_end && !watch->interrupting_signal)
        watch->interrupting_signal = number;
    ctrl_c_note(details);
    /* The terminal has sent its own to the command too, if that had been started. */
    bool came_early = sigismember(&watch->early_signals, number);
    sigdelset(&watch->early_signals, number);
    if (!watch->has_ended && (details->si_code != SI_KERNEL || came_early))
        kill(watch->child, number);
}

/* A signal from the terminal may have ended the command before smpsim has taken its own. */
static void reap(Watch *watch) {
    if (watch->has_ended || wait4(watch->child, &watch->wait_status, WNOHANG, &watch->usage) <= 0)
        return;
    watch->ended_ns = clock_ns(CLOCK_MONOTONIC);
    watch->has_ended = true;
    sigset_t handled = handled_signals();
    for (siginfo_t details; sigtimedwait(&handled, &details, &(struct timespec){0}) > 0;)
        take_signal(watch, &details);
    if (watch->input)
        same_input_end_run(watch->input);
}

bool watch_wait(Watch *watch, double until_ns) {
    sigset_t handled = handled_signals();
    for (reap(watch); !watch->has_ended; reap(watch)) {
        double now_ns = (double)(clock_ns(CLOCK_MONOTONIC) - watch->began_ns);
        if (now_ns >= until_ns)
            return false;
        if (watch->shared && now_ns >= watch->next_sample_ns)
            watch->next_sample_ns = now_ns + sample_now_and_then(watch->shared, &watch->profiler,
                                                                 now_ns - watch->window_began_ns);
        double left =
            fmin((watch->shared ? fmin(until_ns, watch->next_sample_ns) : until_ns) - now_ns, 1e12);
        struct timespec patience = {(time_t)(left / 1e9), (long)fmod(left, 1e9)};
        siginfo_t details;
        if (sigtimedwait(&handled, &details, &patience) > 0)
            take_signal(watch, &details);
    }
    return true;
}

/* A program that handles such a signal often exits with the status that it would have given. */
static bool is_status_of_a_stop(uint64_t status) {
    return status == 128 + SIGINT || status == 128 + SIGTERM || status == 128 + SIGHUP ||
           status == 128 + SIGQUIT || status == 128 + SIGKILL;
}

CommandEnd watch_command_end(const Watch *watch) {
    CommandEnd end = watch->has_ended ? command_end_from_wait(watch->wait_status)
                                      : (CommandEnd){.how = ENDING_RUNNING};
    uint32_t interruption = (uint32_t)watch->interrupting_signal;
    if (!watch->has_outlived_window)
        return interruption ? (CommandEnd){ENDING_INTERRUPTED, end.status, interruption} : end;
    if (watch->has_ended && (interruption || is_status_of_a_stop(end.status)))
        end.how = ENDING_STOPPED;
    return end;
}

void watch_free(Watch *watch) {
    if (watch->input)
        same_input_end_run(watch->input);
    profiler_free(&watch->profiler);
    shared_memory_free(&watch->memory);
    sigset_t handled = handled_signals();
    while (sigtimedwait(&handled, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &watch->old_mask, NULL);
    watch->shared = NULL;
}
