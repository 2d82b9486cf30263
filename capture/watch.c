#include "capture/watch.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/locate.h"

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

/* AddressSanitizer would refuse to start behind a preloaded library. */
static char **make_environment(const Watch *watch, const char *library, Arena *arena) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = ARENA_NEW(arena, char *, count + 4);
    if (!entries)
        return NULL;
    const char *others = getenv("LD_PRELOAD");
    entries[0] =
        arena_format(arena, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", library);
    entries[1] = arena_format(arena, SHARED_PATH_VARIABLE "=/proc/%d/fd/%d", getpid(), watch->file);
    const char *options = getenv("ASAN_OPTIONS");
    entries[2] =
        arena_format(arena, "ASAN_OPTIONS=verify_asan_link_order=0:%s", options ? options : "");
    for (size_t from = 0, to = 3; from < count; from++)
        if (!is_variable(environ[from], "LD_PRELOAD") &&
            !is_variable(environ[from], "ASAN_OPTIONS") &&
            !is_variable(environ[from], SHARED_PATH_VARIABLE))
            entries[to++] = environ[from];
    return entries[0] && entries[1] && entries[2] ? entries : NULL;
}

/* The narrowest of a few brackets is the one that nothing interrupted. */
static void read_both_clocks(uint64_t *ticks, uint64_t *ns) {
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 20; attempt++) {
        uint64_t before = clock_ticks();
        uint64_t time = clock_ns(CLOCK_MONOTONIC_RAW);
        uint64_t width = clock_ticks() - before;
        if (attempt == 0 || width < narrowest) {
            narrowest = width;
            *ticks = before + width / 2;
            *ns = time;
        }
    }
}

static void measure_clock(Shared *shared) {
    uint64_t ticks[2] = {0};
    uint64_t ns[2] = {0};
    read_both_clocks(&ticks[0], &ns[0]);
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    read_both_clocks(&ticks[1], &ns[1]);
    shared->ns_per_tick = (double)(ns[1] - ns[0]) / (double)(ticks[1] - ticks[0]);
    shared->clock_cost = UINT64_MAX;
    for (int round = 0; round < 20; round++) {
        uint64_t began = clock_ticks();
        uint64_t last = began;
        for (int i = 0; i < 16; i++)
            last = clock_ticks();
        if ((last - began) / 16 < shared->clock_cost)
            shared->clock_cost = (last - began) / 16;
    }
}

static uint32_t number_from_environment(const char *name, uint32_t usual) {
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 10) : usual;
}

static bool make_shared(Watch *watch, WatchOptions options, Error *error) {
    uint32_t third_of_memory = (uint32_t)(sysconf(_SC_PHYS_PAGES) / 3 * getpagesize() >> 20);
    size_t mebibytes = number_from_environment("SMPSIM_RECORD_MIB", third_of_memory);
    size_t chunks = options.mode == WATCH_RECORD ? (mebibytes << 20) / sizeof(Chunk) : 0;
    chunks = chunks < UINT32_MAX ? chunks : UINT32_MAX;
    watch->shared_bytes = sizeof(Shared) + chunks * sizeof(Chunk);
    watch->file = memfd_create("smpsim", MFD_CLOEXEC);
    Shared *shared = MAP_FAILED;
    if (watch->file >= 0 && ftruncate(watch->file, (off_t)watch->shared_bytes) == 0)
        shared =
            mmap(NULL, watch->shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, watch->file, 0);
    if (shared == MAP_FAILED)
        return FAIL(error, ERROR_SYSTEM, "smpsim: cannot share memory with the command: %s",
                    strerror(errno));
    watch->shared = shared;
    shared->layout_size = sizeof(Shared);
    shared->mode = options.mode;
    shared->chunk_capacity = (uint32_t)chunks;
    shared->is_delayed = options.is_delayed;
    shared->is_recording = !options.is_delayed;
    shared->times_every_hold = options.times_every_hold;
    shared->runs_on_one_cpu = options.runs_on_one_cpu;
    shared->uses_perf_events = number_from_environment("SMPSIM_PERF_EVENTS", 1) != 0;
    shared->told_cpus = options.told_cpus;
    sched_getaffinity(0, sizeof shared->real_cpus, &shared->real_cpus);
    measure_clock(shared);
    return true;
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
    cpu_set_t all;
    sched_getaffinity(0, sizeof all, &all);
    keep_to_first_cpus(&all, options.cpus);
    watch->began_ns = clock_ns(CLOCK_MONOTONIC);
    int problem = posix_spawnp(&watch->child, options.command[0], NULL, &attributes,
                               options.command, environment);
    keep_to_first_cpus(&all, 0);
    posix_spawnattr_destroy(&attributes);
    return problem == 0 || FAIL(error, problem == ENOENT ? ERROR_NO_COMMAND : ERROR_CANNOT_RUN,
                                "%s: cannot run it: %s", options.command[0], strerror(problem));
}

static bool spawn_with_library(Watch *watch, WatchOptions options, Error *error) {
    Arena arena = {0};
    const char *library = find_library(&arena, error);
    bool has_started = library && make_shared(watch, options, error);
    if (has_started) {
        char **environment = make_environment(watch, library, &arena);
        has_started =
            environment ? spawn(watch, options, environment, error) : FAIL_NO_MEMORY(error);
    }
    arena_free(&arena);
    return has_started;
}

bool watch_start(Watch *watch, WatchOptions options, Error *error) {
    *watch = (Watch){.file = -1};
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
        double left = fmin(until_ns - (double)(clock_ns(CLOCK_MONOTONIC) - watch->began_ns), 1e12);
        if (left <= 0)
            return false;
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
    if (watch->shared)
        munmap(watch->shared, watch->shared_bytes);
    if (watch->file >= 0)
        close(watch->file);
    sigset_t handled = handled_signals();
    while (sigtimedwait(&handled, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &watch->old_mask, NULL);
    watch->shared = NULL;
}
