#include "capture/sources/deep/session.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/sources/deep/digest.h"
#include "capture/sources/deep/hot_code.h"
#include "capture/sources/valgrind/launcher.h"

enum { FEWEST_YIELDS = 32 };

static bool make_log(DeepSession *session, Error *error) {
    DeepLog *log = MAP_FAILED;
    session->file = memfd_create("smpsim-deep", MFD_CLOEXEC);
    if (session->file >= 0 && ftruncate(session->file, sizeof *log) == 0)
        log = mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED, session->file, 0);
    if (log == MAP_FAILED)
        return FAIL(error, ERROR_SYSTEM, "smpsim: cannot share memory with the tracer: %s",
                    strerror(errno));
    session->log = log;
    log->layout_size = sizeof *log;
    log->ns_per_tick = measure_ns_per_tick();
    return true;
}

bool deep_open(DeepSession *session, Rerun rerun, Error *error) {
    *session = (DeepSession){.file = -1, .rerun = rerun};
    if (!make_log(session, error))
        return false;
    Arena *arena = &session->run.arena;
    char *options[] = {arena_format(arena, "--log=/proc/%d/fd/%d", getpid(), session->file)};
    session->command =
        valgrind_command((ValgrindTool){"smpsim-deep", "--deep", options, COUNT_OF(options)},
                         rerun.command, arena, error);
    return session->command != NULL;
}

static const char *measure_again(DeepSession *session, Watch *watch, const RecordingFacts *facts,
                                 const Census *census, Speed *speed) {
    session->rerun.end = child_end(&watch->child);
    session->rerun.has_left_processes = facts->window.left_running > 0;
    const char *obstacle = rerun_obstacle(&session->rerun);
    if (obstacle)
        return obstacle;
    fputs("smpsim: running it once more, natively, to time its instructions\n", stderr);
    sigset_t mask;
    sigprocmask(SIG_SETMASK, &watch->child.old_mask, &mask); /* for the command to inherit */
    obstacle = speed_measure(speed, census, &session->rerun, &facts->costs.usual,
                             facts->window.recorded_ns);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return obstacle;
}

static void warn_of_gaps(const DeepSession *session, const Census *census, Warnings *warnings) {
    const DeepLog *log = session->log;
    double steps = 1;
    for (size_t i = 0; i < MOST_MODULES; i++)
        steps += census->modules[i].steps;
    if (log->is_full)
        warnings_add_doubt(warnings, "the tracer's log filled up, so only the start of the run is "
                                     "in the trace; choose a stretch with --delay and --duration.");
    if (log->line_count + 1 >= MOST_LINES)
        warnings_add_doubt(warnings,
                           "threads share more cache lines than the tracer can list, so a lock may "
                           "have been missed; record a shorter stretch, with --duration.");
    if (log->lone_yields >= FEWEST_YIELDS && log->started_threads > 2 &&
        log->lone_yields > log->spin_waits)
        warnings_add_doubt(
            warnings,
            "threads yield the CPU %u times, and it is not known what they wait for; run smpsim "
            "predict --check to measure it on the CPUs that you have.",
            log->lone_yields);
    if (4 * census->modules[0].steps > steps && log->started_threads > 2 &&
        steps > SAMPLE_PERIOD * (double)log->started_threads)
        warnings_add_doubt(warnings,
                           "it spends %.0f%% of its steps in code that a runtime such as Java's "
                           "compiles as it goes, which behaves otherwise when it is slowed; run "
                           "smpsim predict --check to measure it on the CPUs that you have.",
                           100 * census->modules[0].steps / steps);
}

/* The kernel tells only of a whole run, and counts valgrind's faults too. */
static double own_page_faults(const DeepLog *log, const Watch *watch, RecordedWindow window) {
    enum { FAULTS_OF_VALGRIND = 25000 };
    if (!watch->child.has_ended || window.starts_late)
        return 0;
    return (double)watch->child.usage.ru_minflt -
           (double)log->started_processes * FAULTS_OF_VALGRIND - log->chunk_count;
}

/* Processes do not share the locks of their memory and their files. */
static void doubt_kernel(const Speed *speed, const Census *census, Warnings *warnings) {
    const DeepLog *log = census->verdicts.log;
    bool is_threaded = log->started_threads > 2 * log->started_processes;
    double all = 0;
    for (DoubtKind kind = DOUBT_MEMORY_MAP; kind <= DOUBT_KERNEL; kind++) {
        double share = speed_share_in_calls(speed, census, kind);
        all += share;
        if (kind == DOUBT_KERNEL || is_threaded)
            warnings->has_failed |= !ARRAY_PUSH(
                warnings->doubts, (Doubt){kind, .size = kind == DOUBT_KERNEL ? all : share});
    }
    double flush_ns = census->flushes * (1U << census->shift) * FLUSH_NS;
    if (is_threaded)
        warnings->has_failed |= !ARRAY_PUSH(
            warnings->doubts, (Doubt){DOUBT_FLUSHES, .size = flush_ns / fmax(speed->total_ns, 1)});
}

static void measure_or_warn(DeepSession *session, Watch *watch, RecordingFacts *facts,
                            const Census *census, Speed *speed, Warnings *warnings) {
    bool may_rerun = session->rerun.input != NULL;
    const char *obstacle = may_rerun ? measure_again(session, watch, facts, census, speed) : NULL;
    if (may_rerun && !obstacle)
        return;
    warnings->has_failed |=
        !ARRAY_PUSH(warnings->doubts, (Doubt){DOUBT_INSTRUCTION_TIME, .size = ESTIMATE_ERROR});
    warnings_add(warnings,
                 "An instruction is estimated to take %.2g ns. That may be off by a factor of %g, "
                 "or more if the program mostly waits for memory, and the cost of sharing with it. "
                 "%s%s.",
                 speed->usual_step_ns, ESTIMATE_ERROR,
                 obstacle ? "It was not measured, since " : "--step gives the time, if you know it",
                 obstacle ? obstacle
                 : watch->child.has_outlived_window
                     ? ""
                     : "; --rerun measures it, by running the command again");
}

static bool digest_census(DeepSession *session, Watch *watch, RecordingFacts *facts, double step_ns,
                          Census *census, Warnings *warnings) {
    Speed *speed = ARENA_NEW(&census->arena, Speed, 1);
    if (!speed)
        return false;
    speed_estimate(speed, census, own_page_faults(session->log, watch, facts->window), step_ns);
    if (step_ns == 0)
        measure_or_warn(session, watch, facts, census, speed, warnings);
    doubt_kernel(speed, census, warnings);
    warn_of_gaps(session, census, warnings);

    session->run.sample_factor = 1U << census->shift;
    double busy_ns = fmin(facts->window.charged_ns, facts->window.recorded_ns);
    session->run.slowdown = fmax(busy_ns / fmax(speed->total_ns, 1), 1);
    return digest_log(census, speed, watch->shared, &session->run) &&
           name_traced_routines(session->log, &session->run);
}

static void close_log(DeepSession *session) {
    if (session->log)
        munmap(session->log, sizeof *session->log);
    if (session->file >= 0)
        close(session->file);
    session->log = NULL;
    session->file = -1;
}

bool deep_digest(DeepSession *session, Watch *watch, RecordingFacts *facts, double step_ns,
                 Warnings *warnings, Error *error) {
    if (session->log->steps == 0 && watch->child.has_ended)
        return valgrind_explain_failure(session->rerun.command[0], error);
    Census *census = malloc(sizeof *census);
    bool is_done = census && census_take(census, session->log, watch->shared->object_count) &&
                   digest_census(session, watch, facts, step_ns, census, warnings);
    if (census)
        census_free(census);
    free(census);
    if (watch->child.has_ended)
        close_log(session);
    return is_done || FAIL_NO_MEMORY(error);
}

void deep_close(DeepSession *session) {
    close_log(session);
    free(session->run.events.items);
    number_map_free(&session->run.ids);
    arena_free(&session->run.arena);
}
