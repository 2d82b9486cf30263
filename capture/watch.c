#include "capture/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/locate.h"
#include "capture/preload/sampler.h"

uint32_t watch_available_cpus(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint32_t)CPU_COUNT(&allowed) : 1;
}

static const char *find_library(Arena *arena, Error *error) {
    const char *path = locate_helper("smpsim-preload.so", arena, error);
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
    return ARENAS_PER_CPU * (shared->told_cpus ? shared->told_cpus : watch_available_cpus());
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
    entries[0] =
        arena_format(arena, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", library);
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

/* A child inherits its parent's CPUs, so ours are narrowed while it starts. */
static void keep_to_first_cpus(const cpu_set_t *all, uint32_t count) {
    cpu_set_t some = {0};
    for (size_t cpu = 0; cpu < CPU_SETSIZE && (count == 0 || (uint32_t)CPU_COUNT(&some) < count);
         cpu++)
        if (CPU_ISSET(cpu, all))
            CPU_SET(cpu, &some);
    sched_setaffinity(0, sizeof some, &some);
}

static bool spawn(Watch *watch, WatchOptions options, char **environment, Error *error) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &watch->old_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (options.discards_output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (options.has_no_input)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    cpu_set_t all;
    sched_getaffinity(0, sizeof all, &all);
    keep_to_first_cpus(&all, options.cpus);
    watch->began_ns = clock_ns(CLOCK_MONOTONIC);
    int problem = posix_spawnp(&watch->child, options.command[0], &actions, &attributes,
                               options.command, environment);
    keep_to_first_cpus(&all, 0);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem == 0 || FAIL(error, problem == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                                "%s: cannot run it: %s", options.command[0], strerror(problem));
}

static void start_profiler(Watch *watch, WatchOptions options) {
    const Shared *shared = watch->shared;
    cpu_set_t cpus = options.runs_on_one_cpu ? the_one_cpu(shared) : shared->real_cpus;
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
        shared->runs_on_one_cpu = options.runs_on_one_cpu;
        shared->is_deep = options.is_deep;
        shared->event_cost = options.is_deep; /* there is none to measure */

        if (options.is_profiled)
            start_profiler(watch, options);
        char **environment = make_environment(watch, library, &arena);
        has_started =
            environment ? spawn(watch, options, environment, error) : FAIL_NO_MEMORY(error);
    }
    arena_free(&arena);
    return has_started;
}

bool watch_start(Watch *watch, WatchOptions options, Error *error) {
    *watch = (Watch){.memory.file = -1};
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

static void reap(Watch *watch) {
    int status;
    if (watch->has_ended || wait4(watch->child, &status, WNOHANG, &watch->usage) <= 0)
        return;
    watch->ended_ns = clock_ns(CLOCK_MONOTONIC);
    watch->has_ended = true;
    watch->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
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
        int number = sigtimedwait(&handled, &details, &patience);
        if (number <= 0 || number == SIGCHLD)
            continue;
        watch->was_interrupted = true;
        if (details.si_code != SI_KERNEL) /* the terminal has sent its own to the command too */
            kill(watch->child, number);
    }
    return true;
}

void watch_free(Watch *watch) {
    profiler_free(&watch->profiler);
    shared_memory_free(&watch->memory);
    sigset_t handled = handled_signals();
    while (sigtimedwait(&handled, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &watch->old_mask, NULL);
    watch->shared = NULL;
}
