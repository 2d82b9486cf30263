#include "capture/sources/preload/watch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/launch/cost_loops.h"
#include "capture/launch/executable.h"
#include "capture/launch/host.h"
#include "capture/launch/locate.h"
#include "capture/sources/preload/outside.h"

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
    /* An OpenMP thread that spins would seem to work, and keep the one that it waits for from
     * running. The deep tracer sees to that itself. */
    static char no_spinning[] = "OMP_WAIT_POLICY=passive";
    bool has_fewer_cpus = watch->shared->runs_on_one_cpu || watch->shared->mode == WATCH_PRETEND;
    if (watch->shared->mode != WATCH_MONITOR && !watch->shared->is_deep &&
        !getenv("OMP_WAIT_POLICY"))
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

/* The first bursts come before the program has earned any time for them. */
static void allow_sampling(Shared *shared, const Machine *host) {
    enum { FIRST_CREDIT_NS = 5000000 };
    shared->is_sampled = true;
    shared->cycle_ns = (float)calibrate_cycle_ns();
    shared->atomic_ns = (float)steps_from_ticks(host->atomic_cost);
    TimerCosts timer = calibrate_timer();
    shared->timer_lead_ns = (float)timer.lead_ns;
    shared->signal_ns = (float)timer.signal_ns;
    shared->burst_credit_ns = FIRST_CREDIT_NS;
}

static bool spawn_with_library(Watch *watch, WatchOptions options, Error *error) {
    Arena arena = {0};
    const char *library = find_library(&arena, error);
    bool has_started = library && shared_memory_make(&watch->memory, options.mode,
                                                     options.told_cpus, !options.is_deep, error);
    if (has_started && options.mode == WATCH_RECORD && !options.is_deep)
        has_started = logs_init(&watch->logs, watch->memory.shared, options.is_for_one_answer) ||
                      FAIL_NO_MEMORY(error);
    if (has_started) {
        Shared *shared = watch->shared = watch->memory.shared;
        shared->window = options.is_delayed ? WINDOW_NOT_YET : WINDOW_OPEN;
        shared->times_every_hold = options.times_every_hold;
        shared->is_confined = shared->runs_on_one_cpu = options.runs_on_one_cpu;
        shared->is_deep = options.is_deep;
        shared->event_cost = options.is_deep; /* there is none to measure */

        if (options.sampled_on)
            allow_sampling(shared, options.sampled_on);
        char **environment = executable_refuses_library(executable_of(options.command[0]))
                                 ? environ
                                 : make_environment(watch, library, &arena);
        ChildOptions wanted = {options.command, environment,
                               options.cpus,    options.discards_output,
                               options.input,   .is_sampled = options.sampled_on != NULL};
        has_started =
            environment ? child_start(&watch->child, wanted, error) : FAIL_NO_MEMORY(error);
    }
    arena_free(&arena);
    return has_started;
}

bool watch_start(Watch *watch, WatchOptions options, Error *error) {
    *watch = (Watch){.memory.file = -1};
    child_init(&watch->child);
    bool has_started = spawn_with_library(watch, options, error);
    if (!has_started)
        watch_free(watch);
    return has_started;
}

bool watch_wait(Watch *watch, double until_ns) {
    while (!child_wait(&watch->child, fmin(until_ns, watch->next_sample_ns))) {
        double now_ns = child_age_ns(&watch->child);
        if (now_ns >= until_ns)
            return false;
        watch->next_sample_ns =
            now_ns + sample_now_and_then(watch->shared, now_ns - watch->window_began_ns);
        if (watch->logs.shared && watch->shared->window == WINDOW_OPEN &&
            watch->shared->event_cost > 0)
            logs_collect(&watch->logs, false);
    }
    return true;
}

void watch_free(Watch *watch) {
    logs_free(&watch->logs);
    shared_memory_free(&watch->memory);
    child_free(&watch->child);
    watch->shared = NULL;
}
