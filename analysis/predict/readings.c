#include "analysis/predict/readings.h"

#include "base/limits.h"

/* A reading that cannot change a speed-up by this much is not worth a replay. */
static const double LEAST_CHANGE = 0.02;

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

static void scale_moving_costs(Machine *machine, double factor) {
    Ticks *costs[] = {&machine->sibling_transfer, &machine->line_transfer,
                      &machine->cluster_transfer, &machine->socket_transfer,
                      &machine->line_read,        &machine->wake_cost,
                      &machine->ipi_latency};
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        *costs[i] = round_ticks((double)*costs[i] * factor);
}

static const Model *model_on(const Replays *replays, uint32_t cpus) {
    const Model *model = replays->trials.base.model;
    return model->on_host && cpus <= model->host_cpus ? model->on_host : model;
}

/* The calibration's other costs hold only for the machine that made the recording. */
static bool has_other_costs(const Replays *replays) {
    const Machine *machine = &model_on(replays, replays->to_cpus)->machine;
    return replays->recording->other_costs.count > 0 && !machine->is_changed &&
           strcmp(machine->name, RECORDED_MACHINE) == 0;
}

typedef enum { COSTS_USUAL, COSTS_CHEAP, COSTS_DEAR } Costs;

static bool add_trial(Replays *replays, uint32_t cpus, Reading reading, Costs costs) {
    replays->trials.base.cpus = cpus;
    Trial *trial = trials_add(&replays->trials, model_on(replays, cpus), "reading");
    if (!trial)
        return false;
    trial->model->reading = reading;
    if (costs != COSTS_USUAL)
        take_other_costs(&trial->model->machine, replays->recording, costs == COSTS_DEAR);
    scale_moving_costs(&trial->model->machine, exp(reading.moving_cost));
    for (uint32_t i = 0; i < trial->model->lock_count; i++)
        if (trial->locks[i].stands_for > 0)
            trial->locks[i].stands_for *= exp(reading.sampled_cost);
    return true;
}

/* It is not a number if the reading deadlocks. */
static bool replay(Replays *replays, Reading reading, Costs costs, double *speedup) {
    if (!add_trial(replays, replays->from_cpus, reading, costs) ||
        !add_trial(replays, replays->to_cpus, reading, costs) || !trials_run(&replays->trials))
        return false;
    const Trial *last = &replays->trials.items.items[replays->trials.items.count - 1];
    bool have_run = last[-1].run.replications > 0 && last->run.replications > 0;
    *speedup = have_run ? last->run.throughput / last[-1].run.throughput : NAN;
    return true;
}

static double throughput_in(const Results *results, uint32_t cpus) {
    Curve curve =
        results->run_count > 0 && results->shard.count == 0 ? curve_from(results, 0) : (Curve){0};
    for (size_t i = 0; i < curve.count; i++)
        if (curve.runs[i].cpus == cpus)
            return curve.runs[i].throughput;
    return NAN;
}

bool replays_init(Replays *replays, const Scenario *scenario, SweepOptions options,
                  uint32_t from_cpus, uint32_t to_cpus, Results *results, Error *error) {
    *replays =
        (Replays){.from_cpus = from_cpus,
                  .to_cpus = to_cpus,
                  .usual = throughput_in(results, to_cpus) / throughput_in(results, from_cpus)};
    options.shard = options.shard_count = 0;
    if (!trials_init(&replays->trials, scenario, options, &results->arena, error))
        return false;
    const Model *model = replays->trials.base.model;
    replays->recording =
        (model_recording(model) ? model_recording(model) : model->groups)->code.program;
    return !isnan(replays->usual) || replay(replays, (Reading){0}, COSTS_USUAL, &replays->usual);
}

static bool may_matter(Reading reading, uint32_t cpus) {
    return reading.serial_share * cpus > LEAST_CHANGE || reading.locked_share * cpus > 1 ||
           reading.sampled_cost != 0 || reading.moving_cost != 0 || reading.traffic != 0 ||
           reading.skips_waits || reading.skips_spins || reading.skips_io;
}

bool replay_range(Replays *replays, const Doubt *doubts, size_t count, bool varies_costs,
                  SpeedupRange *range) {
    *range = (SpeedupRange){replays->usual, .most = replays->usual};
    varies_costs &= has_other_costs(replays);
    for (int is_gloomy = 0; is_gloomy <= 1; is_gloomy++) {
        Reading reading = {0};
        for (size_t i = 0; i < count; i++)
            reading_add(&reading, doubts[i], is_gloomy);
        Costs costs = !varies_costs ? COSTS_USUAL : is_gloomy ? COSTS_DEAR : COSTS_CHEAP;
        double speedup = replays->usual;
        if ((varies_costs || may_matter(reading, replays->to_cpus)) &&
            !replay(replays, reading, costs, &speedup))
            return false;
        range->least = fmin(range->least, speedup);
        range->most = fmax(range->most, speedup);
    }
    return true;
}

void replays_free(Replays *replays) {
    trials_free(&replays->trials);
}
