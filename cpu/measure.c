#include "cpu/measure.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/fairness.h"
#include "cpu/replay.h"
#include "cpu/starvation.h"
#include "results/fields.h"

/* Commits are counted in batches. A whole one at a single instant means that time never passes. */
enum { LARGEST_BATCH = 1 << 22 };

uint64_t measure_commits(const Simulation *sim) {
    return sim->measurement.commits + sim->measurement.batch - sim->commits_to_milestone;
}

static void fail_for_lack_of_time(Simulation *sim) {
    error_set(sim->error, ERROR_INPUT,
              "workload: no simulated time passes while it is measured, so it has no throughput; "
              "give its transactions some work, or raise run.transactions");
    simulation_stop(sim);
}

/* A CPU that has run ahead has booked stalls that are still to come, at its activity's expense. */
static void total_times(const Cpu *cpu, Ticks now, Ticks spent[ACTIVITY_COUNT]) {
    memcpy(spent, cpu->spent, sizeof cpu->spent);
    Ticks ahead = cpu->ahead_until > now ? cpu->ahead_until - now : 0;
    spent[cpu->activity] += now + ahead;
    spent[ACTIVITY_OVERHEAD] -= ahead;
    static const Activity order[] = {ACTIVITY_WORK, ACTIVITY_OVERHEAD, ACTIVITY_SPIN,
                                     ACTIVITY_OVERHEAD, ACTIVITY_WORK};
    for (size_t i = 0; i + 1 < COUNT_OF(order); i++) {
        Ticks debt = spent[order[i]] < 0 ? spent[order[i]] : 0;
        spent[order[i]] -= debt;
        spent[order[i + 1]] += debt;
    }
}

static void begin_interval(Simulation *sim) {
    Measurement *measurement = &sim->measurement;
    uint32_t factor = sim->model->sample_factor;
    Ticks length = (sim->experiment->run.interval + factor - 1) / factor;
    measurement->interval_began = sim->now;
    measurement->interval_ends = length > 0 ? sim->now + length : NEVER;
    measurement->commits_before_interval = measure_commits(sim);
    if (measurement->interval_ends < sim->pause_after)
        sim->pause_after = measurement->interval_ends;
}

static void begin_measuring(Simulation *sim) {
    Run *run = sim->run;
    fields_clear_sums(RUN_FIELDS, run);
    for (size_t i = 0; i < run->lock_count; i++) {
        fields_clear_sums(LOCK_FIELDS, &run->locks[i]);
        durations_clear(&sim->durations[2 * i]);
        durations_clear(&sim->durations[2 * i + 1]);
        sim->stalls_under[i] = 0;
    }
    for (size_t i = 0; i < sim->site_count; i++)
        sim->sites[i].counted = (SiteCounts){0};
    for (Cpu *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++) {
        memset(cpu->spent, 0, sizeof cpu->spent);
        Ticks ahead = cpu->ahead_until > sim->now ? cpu->ahead_until - sim->now : 0;
        cpu->spent[cpu->activity] = -(sim->now + ahead);
        cpu->spent[ACTIVITY_OVERHEAD] += ahead;
    }
    for (uint32_t i = 0; i < sim->thread_count; i++)
        sim->threads[i].commits = 0;
    fairness_reset(sim);
    limit_reset(sim);
    pace_reset(sim);
    drift_start(&sim->drift, sim->now, measure_commits(sim));
    sim->measurement.has_begun = true;
    sim->measurement.began = sim->now;
    if (sim->model->weights)
        sim->measurement.weight_before = replay_weight_done(sim);
    if (sim->observer)
        observe_measuring(sim, false);
    begin_interval(sim);
}

/* Moves what the sites have counted into the run, and into an interval's rows if there are any. */
static void collect_sites(Simulation *sim, NamedCounters *interval_rows) {
    for (Site *site = sim->sites; site < sim->sites + sim->site_count; site++) {
        if (!site->row)
            continue;
        Counters counted = {site->counted.acquisitions, (double)site->counted.contentions,
                            site->counted.hold_total / TICKS_PER_STEP,
                            site->counted.wait_total / TICKS_PER_STEP};
        counters_add(&site->row->counters, counted);
        counters_add(&site->site_row->counters, counted);
        if (interval_rows)
            counters_add(&interval_rows[site->row - sim->run->locks].counters, counted);
        site->counted = (SiteCounts){0};
    }
}

static bool has_room_for_interval(Simulation *sim) {
    size_t count = sim->run->intervals.count + 1;
    if (count <= MAX_INTERVALS && count * sim->run->lock_count <= MAX_INTERVAL_ROWS)
        return true;
    error_set(sim->error, ERROR_INPUT,
              "run.interval: the run needs more than the limit of %d intervals, or of %d intervals "
              "times locks; make the interval longer",
              MAX_INTERVALS, MAX_INTERVAL_ROWS);
    simulation_stop(sim);
    return false;
}

static void end_interval(Simulation *sim) {
    if (!has_room_for_interval(sim))
        return;
    Run *run = sim->run;
    const Measurement *measurement = &sim->measurement;
    Interval interval = {
        .start = steps_from_ticks(measurement->interval_began - measurement->began),
        .elapsed = steps_from_ticks(sim->now - measurement->interval_began),
        .transactions = measure_commits(sim) - measurement->commits_before_interval,
        .locks = calloc(run->lock_count + 1, sizeof(NamedCounters)),
        .lock_count = run->lock_count,
    };
    if (!interval.locks || !ARRAY_PUSH(run->intervals, interval)) {
        free(interval.locks);
        simulation_run_out_of_memory(sim);
        return;
    }
    for (size_t i = 0; i < run->lock_count; i++)
        interval.locks[i].name = run->locks[i].name;
    collect_sites(sim, interval.locks);
}

void measure_next_interval(Simulation *sim) {
    end_interval(sim);
    begin_interval(sim);
}

/* Whether threads did hardly anything, or are left in holds and waits that are long beside the run.
 */
static bool has_stragglers(const Simulation *sim) {
    double open_time = 0;
    for (const Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++) {
        if (thread->commits < 2 && thread->stage != STAGE_FINISHED)
            return true;
        if (thread->holds_end > thread->holds)
            open_time += (double)(sim->now - thread->holds->requested);
    }
    return open_time > 0.2 * sim->thread_count * (double)(sim->now - sim->measurement.began);
}

static uint64_t count_by_weight(const Simulation *sim) {
    Weight done = weight_add(replay_weight_done(sim), sim->measurement.weight_before, -1);
    double lived =
        (double)(sim->now - sim->measurement.began) * fmin(sim->thread_count, sim->cpu_count);
    double count = weight_in_transactions(sim->model->weights, done, fmin(done.ticks / lived, 1));
    return (uint64_t)fmax(round(count), 1);
}

void measure_end(Simulation *sim) {
    Run *run = sim->run;
    if (sim->now == sim->measurement.began) {
        fail_for_lack_of_time(sim);
        return;
    }
    if (measure_commits(sim) == 0) /* a replay without commit marks is one transaction */
        sim->measurement.commits = 1;
    starvation_count_open_waits(sim);
    if (sim->experiment->run.interval > 0)
        end_interval(sim);
    collect_sites(sim, NULL);
    fairness_collect(sim);
    bool drops_the_unfinished = !model_runs_to_end(sim->model) && !sim->model->weights;
    run->flaws = drops_the_unfinished && has_stragglers(sim) ? FLAW_STRAGGLERS : 0;
    run->elapsed = steps_from_ticks(sim->now - sim->measurement.began);
    run->transactions = measure_commits(sim) - sim->measurement.warmup;

    for (Cpu *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++) {
        Ticks spent[ACTIVITY_COUNT];
        total_times(cpu, sim->now, spent);
        for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++)
            run->cpu_time[activity] += steps_from_ticks(spent[activity]);
    }
    if (sim->model->weights)
        run->transactions = count_by_weight(sim);
    if (sim->routines)
        routines_collect(sim);
    run->limit = limit_find(sim);
    if (!run_scale_up(run, sim->model))
        simulation_run_out_of_memory(sim);
    if (sim->observer)
        observe_measuring(sim, true);
    Sample sample = {(double)run->transactions, run->elapsed,
                     drift_until(&sim->drift, sim->now, measure_commits(sim))};
    if (!ARRAY_PUSH(run->samples, sample))
        simulation_run_out_of_memory(sim);
    simulation_stop(sim);
}

/* A server's run ends with its last request, whatever its other threads have left to do. */
static uint64_t commits_at_end(const Model *model) {
    const Program *program = model->groups[0].code.program;
    return model->group_count == 1 && program->is_server && program->has_commits
               ? program->commit_count
               : UINT64_MAX;
}

static uint64_t commits_at_next_change(const Simulation *sim) {
    const Measurement *plan = &sim->measurement;
    if (!plan->has_begun)
        return plan->warmup;
    return model_runs_to_end(sim->model) ? commits_at_end(sim->model)
                                         : plan->warmup + plan->transactions;
}

void measure_milestone(Simulation *sim) {
    Measurement *measurement = &sim->measurement;
    if (measurement->batch == LARGEST_BATCH && measurement->batch_began == sim->now) {
        fail_for_lack_of_time(sim);
        return;
    }
    measurement->commits += measurement->batch;
    measurement->batch = 0;
    if (!measurement->has_begun && measurement->commits == commits_at_next_change(sim))
        begin_measuring(sim);
    uint64_t to_go = commits_at_next_change(sim) - measurement->commits;
    if (to_go == 0)
        measure_end(sim);
    sim->commits_to_milestone = measurement->batch = to_go < LARGEST_BATCH ? to_go : LARGEST_BATCH;
    measurement->batch_began = sim->now;
}

void measure_mind_budget(Simulation *sim) {
    const RunSpec *spec = &sim->experiment->run;
    Measurement *plan = &sim->measurement;
    uint64_t share = plan->has_begun ? 1 : 8;
    bool is_spent = sim->watchdog.events > spec->event_budget / share ||
                    sim->now > event_queue_horizon(&sim->events) / 2 / (Ticks)share;
    if (!is_spent || sim->has_stopped ||
        !(plan->has_begun ? spec->event_budget : spec->may_cut_warmup))
        return;
    uint64_t next_commit = measure_commits(sim) + 1;
    if (plan->has_begun && next_commit >= plan->warmup + spec->enough_transactions)
        plan->transactions = next_commit - plan->warmup;
    else if (!plan->has_begun && next_commit >= spec->enough_transactions / 4)
        plan->warmup = next_commit;
    else
        return;
    plan->batch = next_commit - plan->commits;
    sim->commits_to_milestone = 1;
}

void measure_init(Simulation *sim) {
    sim->measurement.warmup = sim->experiment->run.warmup;
    sim->measurement.transactions = sim->experiment->run.transactions;
    sim->measurement.interval_ends = NEVER;
    measure_milestone(sim);
}
