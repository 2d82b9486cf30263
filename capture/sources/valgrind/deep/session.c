#include "capture/sources/valgrind/deep/session.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/sources/valgrind/deep/digest.h"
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
    Arena *arena = &session->arena;
    char *options[] = {arena_format(arena, "--log=/proc/%d/fd/%d", getpid(), session->file)};
    session->command = valgrind_command((ValgrindTool){"--deep", options, COUNT_OF(options)},
                                        rerun.command, arena, error);
    return session->command != NULL;
}

/* The run that has just been recorded. */
typedef struct {
    DeepSession *session;
    Observation *observation;
    Watch *watch;
    const RecordedWindow *window;
    Census census;
    Speed speed;
} DeepRun;

static const char *measure_again(DeepRun *run) {
    DeepSession *session = run->session;
    Watch *watch = run->watch;
    session->rerun.end = child_end(&watch->child);
    session->rerun.has_left_processes = run->window->left_running > 0;
    const char *obstacle = rerun_obstacle(&session->rerun);
    if (obstacle)
        return obstacle;
    fputs("smpsim: running it once more, natively, to time its instructions\n", stderr);
    sigset_t mask;
    sigprocmask(SIG_SETMASK, &watch->child.old_mask, &mask); /* for the command to inherit */
    obstacle = speed_measure(&run->speed, &run->census, &session->rerun,
                             &run->observation->facts.costs.usual, run->window->recorded_ns);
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
    if (log->started_threads > 2 && steps > SAMPLE_PERIOD * (double)log->started_threads)
        warnings->has_failed |= !ARRAY_PUSH(
            warnings->doubts, (Doubt){DOUBT_RUNTIME, .size = census->modules[0].steps / steps});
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

static void measure_or_warn(DeepRun *run, Warnings *warnings) {
    bool may_rerun = run->session->rerun.input != NULL;
    const char *obstacle = may_rerun ? measure_again(run) : NULL;
    if (may_rerun && !obstacle)
        return;
    warnings->has_failed |=
        !ARRAY_PUSH(warnings->doubts, (Doubt){DOUBT_INSTRUCTION_TIME, .size = ESTIMATE_ERROR});
    warnings_add(warnings,
                 "An instruction is estimated to take %.3g ns. That may be off by a factor of %g, "
                 "and the cost of sharing with it. "
                 "%s%s.",
                 run->speed.usual_step_ns, ESTIMATE_ERROR,
                 obstacle ? "It was not measured, since " : "--step gives the time, if you know it",
                 obstacle ? obstacle
                 : run->watch->child.has_outlived_window
                     ? ""
                     : "; --rerun measures it, by running the command again");
}

static void digest_run(DeepRun *run, double step_ns) {
    Observation *observation = run->observation;
    Warnings *warnings = &observation->summary.warnings;
    const RecordedWindow *window = run->window;
    speed_estimate(&run->speed, &run->census,
                   own_page_faults(run->session->log, run->watch, *window), step_ns);
    if (step_ns == 0)
        measure_or_warn(run, warnings);
    doubt_kernel(&run->speed, &run->census, warnings);
    warn_of_gaps(run->session, &run->census, warnings);

    double busy_ns = fmin(window->charged_ns, window->recorded_ns);
    observation->facts.sample_factor = 1U << run->census.shift;
    double stretch =
        observation->facts.sample_factor * fmax(busy_ns / fmax(run->speed.total_ns, 1), 1);
    observation->facts.work_ns = run->watch->shared->ns_per_tick / stretch;
    digest_log(&run->census, &run->speed, stretch, run->watch->shared, window,
               &observation->history);
}

static void close_log(DeepSession *session) {
    if (session->log)
        munmap(session->log, sizeof *session->log);
    if (session->file >= 0)
        close(session->file);
    session->log = NULL;
    session->file = -1;
}

bool deep_observe(DeepSession *session, Observation *observation, Watch *watch,
                  const RecordedWindow *window, double step_ns, Error *error) {
    if (session->log->steps == 0 && watch->child.has_ended)
        return valgrind_explain_failure(session->rerun.command[0], error);
    DeepRun *run = calloc(1, sizeof *run);
    bool is_done = run && census_take(&run->census, session->log, watch->shared->object_count);
    if (is_done) {
        run->session = session;
        run->observation = observation;
        run->watch = watch;
        run->window = window;
        digest_run(run, step_ns);
    }
    if (run)
        census_free(&run->census);
    free(run);
    if (watch->child.has_ended)
        close_log(session);
    return is_done || FAIL_NO_MEMORY(error);
}

void deep_close(DeepSession *session) {
    close_log(session);
    arena_free(&session->arena);
}
