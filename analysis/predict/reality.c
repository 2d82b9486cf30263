#include "analysis/predict/reality.h"

#include "analysis/trials.h"
#include "base/doubt.h"
#include "base/limits.h"

/* Ratios below which two speed-ups count as the same answer. Real runs are the noisier. */
static const double WIDEST_SAME_RANGE = 1.2, WIDEST_SAME_CHECK = 1.33;

/* The lowest or the highest of a cost's values in the trace. */
static Ticks other_cost(const Program *program, const char *key, Ticks usual, bool is_dear,
                        double step_ns) {
    Ticks cost = usual;
    for (size_t i = 0; i < program->other_costs.count; i++) {
        const RecordedCost *other = &program->other_costs.items[i];
        Ticks ticks = ticks_from_steps(fmin(other->nanoseconds / step_ns, MAX_DURATION_STEPS));
        if (strcmp(other->key, key) == 0 && (ticks > cost) == is_dear)
            cost = ticks;
    }
    return cost;
}

static void take_other_costs(Machine *machine, const Program *program, bool is_dear) {
#define VARY(cost)                                                                                 \
    machine->cost = other_cost(program, #cost, machine->cost, is_dear, machine->step_ns)
    machine->socket_transfer = machine->cluster_transfer = VARY(line_transfer);
    VARY(line_read);
    VARY(wake_cost);
    VARY(ipi_latency);
#undef VARY
}

/* They hold only for the machine that made the recording. */
static bool try_other_costs(Trials *trials) {
    const Model *model = trials->base.model;
    const Program *program = model->groups[0].code.program;
    bool has_others = program->other_costs.count > 0 && !model->machine.is_changed &&
                      strcmp(model->machine.name, RECORDED_MACHINE) == 0;
    for (int is_dear = 0; has_others && is_dear <= 1; is_dear++) {
        Trial *trial = trials_add(trials, trials->base.model, is_dear ? "dear" : "cheap");
        if (!trial)
            return false;
        take_other_costs(&trial->model->machine, program, is_dear);
    }
    return trials_run(trials);
}

/* Around the usual speed-up, from the trials that follow the first `skipped`. */
static SpeedupRange range_of(const Trials *trials, size_t skipped, double usual, double baseline) {
    SpeedupRange range = {usual, usual};
    for (size_t i = skipped; i < trials->items.count; i++) {
        double speedup = trials->items.items[i].run.throughput / baseline;
        range = (SpeedupRange){fmin(range.least, speedup), fmax(range.most, speedup)};
    }
    return range;
}

/* Only the costs between CPUs vary, so the run that speed-ups are measured from stays as it is. */
bool add_speedup_range(const Scenario *scenario, SweepOptions options, Results *results,
                       Error *error) {
    const Run *last = curve_last(curve_from(results, 0));
    if (!scenario->has_recording || last == results->runs ||
        last->cpu_time[ACTIVITY_WORK] >= 0.95 * last->cpus * last->elapsed)
        return true;
    Trials trials;
    bool has_run =
        trials_init(&trials, scenario, options, &results->arena, error) && try_other_costs(&trials);
    SpeedupRange range = range_of(&trials, 0, last->speedup, results->runs[0].throughput);
    if (has_run && range.most > WIDEST_SAME_RANGE * range.least)
        results->range = range;
    trials_free(&trials);
    return has_run;
}

static bool try_on(Trials *trials, uint32_t cpus) {
    trials->base.cpus = cpus;
    return trials_add(trials, trials->base.model, "base") != NULL;
}

static bool doubt_if_far_out(Results *results, SpeedupRange range) {
    RealityCheck check = results->check;
    if (fmax(check.measured / range.most, range.least / check.measured) < WIDEST_SAME_CHECK)
        return true;
    return results_add_doubt(
        results,
        arena_format(&results->arena,
                     DOUBT_OPENING ": its prediction for this machine's %u CPUs is far from what "
                                   "they measured; if the machine was idle, look for cache lines "
                                   "that threads share, with --deep or perf c2c.",
                     check.cpus));
}

bool add_reality_check(const Scenario *scenario, SweepOptions options, RealityCheck check,
                       Results *results, Error *error) {
    Trials trials;
    bool has_run = trials_init(&trials, scenario, options, &results->arena, error) &&
                   try_on(&trials, 1) && try_on(&trials, check.cpus) && try_other_costs(&trials);
    if (has_run) {
        double baseline = trials.items.items[0].run.throughput;
        check.predicted = trials.items.items[1].run.throughput / baseline;
        results->check = check;
        has_run = doubt_if_far_out(results, range_of(&trials, 2, check.predicted, baseline)) ||
                  FAIL_NO_MEMORY(error);
    }
    trials_free(&trials);
    return has_run;
}
