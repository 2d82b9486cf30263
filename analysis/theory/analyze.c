#include "analysis/theory/analyze.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/lock_index.h"
#include "analysis/theory/profile.h"
#include "analysis/theory/queueing.h"
#include "locks/kinds.h"
#include "results/conclusion.h"

/* A lock that is taken under others less often than this is not called shielded. */
static const double SHIELDED_SHARE = 0.1;

typedef struct {
    LockIndex index;
    Run run;
} LockProfile;

static bool is_shielded(const LockIndex *index, const LockSpec *lock) {
    double share = 0;
    for (size_t i = 0; i < lock->nested_in.count; i++) {
        const LockSpec *outer = lock_index_find(index, lock->nested_in.items[i].name);
        share += is_contendable(outer) && outer != lock ? lock->nested_in.items[i].amount : 0;
    }
    return !(share < SHIELDED_SHARE);
}

static void add_cautions(const LockIndex *index, LockResult *lock) {
    const LockSpec *spec = lock_index_find(index, lock->name);
    bool is_broadcast = spec->is_in_dispatch_path && index->model->scheduler.notify != NOTIFY_ONE;
    lock->cautions |= (is_shielded(index, spec) ? CAUTION_SHIELDED : 0) |
                      (is_broadcast ? CAUTION_BURSTY : 0) |
                      (spec->kind->may_sleep ? CAUTION_SUSPENDING : 0) |
                      (spec->is_read && spec->kind->admits_readers ? CAUTION_READERS : 0);
    if (!is_contendable(spec))
        lock->cautions = 0;
}

static void drop_unused_locks(Run *run) {
    size_t kept = 0;
    for (size_t i = 0; i < run->lock_count; i++) {
        if (run->locks[i].counters.acquisitions > 0)
            run->locks[kept++] = run->locks[i];
        else
            lock_result_free(&run->locks[i]);
    }
    run->lock_count = kept;
}

static void set_times(Run *run, double steps, double waited) {
    run->elapsed = (steps + waited) / run->cpus;
    run->cpu_time[ACTIVITY_WORK] = steps;
    run->cpu_time[ACTIVITY_SPIN] = waited;
    run->cpu_time[ACTIVITY_OVERHEAD] = run->cpu_time[ACTIVITY_IDLE] = 0;
    run->throughput = run_transactions_per_second(run);
    run->throughput_ci95 = NAN;
    run->context_switches = run->ipis = UNKNOWN_COUNT;
    run->replications = 1;
}

static bool run_alone(const Scenario *scenario, Experiment experiment, SweepOptions options,
                      Run *run, Error *error) {
    experiment.cpus = 1;
    if (!sweep_experiments(&experiment, 1, scenario->file, options, run, error))
        return false;
    run->elapsed = run->cpu_time[ACTIVITY_WORK] + run->cpu_time[ACTIVITY_OVERHEAD];
    return true;
}

static void profile_free(LockProfile *profile) {
    lock_index_free(&profile->index);
    run_free(&profile->run);
}

static bool make_profile(const Scenario *scenario, const Experiment *experiment,
                         SweepOptions options, Arena *arena, LockProfile *profile, Error *error) {
    const Model *model = experiment->model;
    Run *run = &profile->run;
    profile_free(profile);
    if (!lock_index_init(&profile->index, model))
        return FAIL_NO_MEMORY(error);
    if (can_profile(model) ? !(profile_trace(model, arena, run) || FAIL_NO_MEMORY(error))
                           : !run_alone(scenario, *experiment, options, run, error))
        return false;
    if (run->elapsed == 0)
        return FAIL(error, ERROR_INPUT,
                    "%s: workload: it has no work, so there is nothing to analyze", scenario->file);
    drop_unused_locks(run);
    for (size_t i = 0; i < run->lock_count; i++)
        add_cautions(&profile->index, &run->locks[i]);
    run->variant = "trace";
    run->cpus = 1;
    run->step_ns = model->machine.step_ns;
    set_times(run, run->elapsed, 0);
    run_sort(run);
    return true;
}

/* The locks of one row, and the shards of one lock, are taken to be equally busy. */
static LockResult predict_lock(const LockProfile *profile, const LockResult *alone, HoldModel holds,
                               uint32_t cpus) {
    const LockSpec *spec = lock_index_find(&profile->index, alone->name);
    double acquisitions = (double)alone->counters.acquisitions;
    double hold = alone->counters.hold_total / acquisitions;
    double period = profile->run.elapsed / acquisitions * spec->members * (double)spec->shards;
    Queueing queueing = queueing_solve(holds, is_contendable(spec) ? cpus : 1, hold, period - hold);
    LockResult lock = lock_result_unknown(alone->name, alone->kind);
    lock.counters = (Counters){alone->counters.acquisitions, acquisitions * queueing.contended,
                               alone->counters.hold_total, acquisitions * queueing.wait};
    lock.holds = lock.waits = histogram_of_range(NAN, NAN);
    lock.cautions = alone->cautions;
    lock.sharing = alone->sharing;
    lock.nested_in = alone->nested_in;
    return lock;
}

static bool predict(const LockProfile *profile, HoldModel holds, uint32_t cpus, Run *run) {
    const Run *alone = &profile->run;
    *run = (Run){HOLD_MODEL_NAMES[holds],
                 cpus,
                 .threads = cpus,
                 .step_ns = alone->step_ns,
                 .transactions = alone->transactions,
                 .locks = calloc(alone->lock_count + 1, sizeof(LockResult))};
    double waited = 0;
    for (; run->locks && run->lock_count < alone->lock_count; run->lock_count++) {
        run->locks[run->lock_count] =
            predict_lock(profile, &alone->locks[run->lock_count], holds, cpus);
        waited += run->locks[run->lock_count].counters.wait_total;
    }
    set_times(run, alone->elapsed, waited);
    run_sort(run);
    return run->locks != NULL;
}

static bool warn_of(Results *results, Caution caution, const char *reason) {
    enum { MOST_NAMED = 3 };
    const Run *run = &results->runs[0];
    const char *names = "";
    size_t count = 0;
    for (size_t i = 0; names && i < run->lock_count; i++)
        if ((run->locks[i].cautions & caution) && count++ < MOST_NAMED)
            names = arena_format(&results->arena, "%s%s%s", names, count > 1 ? ", " : "",
                                 run->locks[i].name);
    if (names && count > MOST_NAMED)
        names = arena_format(&results->arena, "%s and %zu more", names, count - MOST_NAMED);
    return names &&
           (count == 0 || results_warn(results, "Theory may mislead for %s: %s", names, reason));
}

static bool add_notes(const Scenario *scenario, Results *results) {
    for (const Program *program = scenario->programs; program; program = program->next)
        for (size_t i = 0; i < program->warnings.count; i++)
            if (!results_warn(results, "%s", program->warnings.items[i]))
                return false;
    const Run *trace = &results->runs[0];
    bool has_lines = false;
    for (size_t i = 0; i < trace->lock_count; i++)
        has_lines |= trace->locks[i].sharing != NULL;
    return (!has_lines ||
            results_warn(
                results,
                "Theory leaves out the stalls on cache lines. To see them, simulate it.")) &&
           warn_of(results, CAUTION_SHIELDED,
                   "an outer lock shields such an inner lock, so its real wait is shorter.") &&
           warn_of(results, CAUTION_BURSTY,
                   "its arrivals are bursty. Where several CPUs' bursts coincide, as after an IPI "
                   "or a barrier, the real wait is far longer.") &&
           warn_of(results, CAUTION_SUSPENDING,
                   "a suspending lock's waiters also wait to be woken, and load the scheduler.") &&
           warn_of(results, CAUTION_HELD_ASLEEP,
                   "it is held across I/O or a sleep, which counts in its hold but not in the "
                   "steps.") &&
           warn_of(results, CAUTION_READERS,
                   "its readers can share it, and theory does not let them.");
}

/* `adjust` may give each CPU count a workload of its own. The `trace` run shows the first. */
static bool fill_runs(const Scenario *scenario, size_t count, SweepOptions options,
                      Results *results, Error *error) {
    LockProfile profile = {0};
    bool is_filled = true;
    for (size_t i = count; is_filled && i-- > 0;) {
        const Experiment *experiment = &scenario->experiments.items[i];
        is_filled = profile.index.model == experiment->model ||
                    make_profile(scenario, experiment, options, &results->arena, &profile, error);
        for (HoldModel holds = 0; is_filled && holds < HOLD_MODEL_COUNT; holds++)
            is_filled =
                predict(&profile, holds, experiment->cpus, &results->runs[1 + holds * count + i]) ||
                FAIL_NO_MEMORY(error);
    }
    results->runs[0] = profile.run;
    lock_index_free(&profile.index);
    return is_filled;
}

bool analyze(const Scenario *scenario, SweepOptions options, Results *results, Error *error) {
    size_t count = scenario_base_count(scenario);
    if (!results_init(results, scenario, "analysis", 1 + HOLD_MODEL_COUNT * count))
        return FAIL_NO_MEMORY(error);
    results->run_count = 1 + HOLD_MODEL_COUNT * count;
    results->sort = SORT_ANALYSIS;
    results->machine = NULL;
    results->seed = UNKNOWN_COUNT;
    bool is_done = fill_runs(scenario, count, options, results, error) &&
                   (add_notes(scenario, results) || FAIL_NO_MEMORY(error));
    if (is_done)
        results_set_speedups(results);
    else
        results_free(results);
    return is_done;
}
