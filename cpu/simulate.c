/* The outer loop: everything that happens between CPU events. */
#include "cpu/simulate.h"

#include "cpu/deadlock.h"
#include "cpu/execute.h"
#include "cpu/kernel.h"
#include "cpu/measure.h"
#include "cpu/setup.h"
#include "cpu/watchdog.h"

static Ticks earlier(Ticks a, Ticks b) {
    return a < b ? a : b;
}

static void fail_at_horizon(Simulation *sim) {
    error_set(sim->error, ERROR_INPUT,
              "run: it would last beyond the limit of %.2g steps for this many CPUs; lower "
              "run.transactions, or shorten the longest durations",
              steps_from_ticks(event_queue_horizon(&sim->events)));
    simulation_stop(sim);
}

/* At one instant, CPUs finish their steps first, then timers fire, then the interval closes. */
static void handle_other_event(Simulation *sim) {
    Ticks due = timers_first_due(&sim->timers);
    if (due == NEVER && event_queue_is_empty(&sim->events)) {
        deadlock_report_standstill(sim);
        simulation_stop(sim);
        return;
    }
    sim->now = sim->pause_after;
    if (sim->now == due)
        kernel_fire_timer(sim, timers_take_first(&sim->timers));
    else if (sim->now == sim->measurement.interval_ends)
        measure_next_interval(sim);
    else
        fail_at_horizon(sim);
}

static void run_events(Simulation *sim, uint32_t budget) {
    while (budget > 0 && !sim->has_stopped) {
        sim->pause_after =
            earlier(earlier(timers_first_due(&sim->timers), sim->measurement.interval_ends),
                    event_queue_horizon(&sim->events));
        budget -= execute_events(sim, budget);
        if (budget > 0 && !sim->has_stopped) {
            handle_other_event(sim);
            budget--;
        }
    }
}

static bool is_set(const atomic_bool *flag) {
    return flag && atomic_load_explicit(flag, memory_order_relaxed);
}

static void run_to_end(Simulation *sim, SimulationOptions options) {
    /* Reordering ties visits every CPU, so it gets rarer as they get more. */
    uint32_t batch = 61 + 16 * event_queue_leaves(&sim->events);
    measure_init(sim);
    while (!sim->has_stopped) {
        event_queue_reorder_ties(&sim->events, random_bits(&sim->tie_random));
        run_events(sim, batch);
        watchdog_count(sim, batch);
        measure_mind_budget(sim);
        drift_note(&sim->drift, sim->now, measure_commits(sim));
        if (is_set(options.cancel) || is_set(options.interrupt)) {
            error_set(sim->error, ERROR_SYSTEM, "the run was cancelled");
            return;
        }
    }
    /* Some threads may be deadlocked although the others finished the run, or hit a limit. */
    if (sim->error->kind == ERROR_NONE || sim->error->kind == ERROR_INPUT)
        deadlock_find(sim);
}

bool simulate(const Experiment *experiment, SimulationOptions options, Run *run, Error *error) {
    Simulation sim = {
        .experiment = experiment, .observer = options.observer, .run = run, .error = error};
    error->kind = ERROR_NONE;
    if (setup_simulation(&sim, options.replication))
        run_to_end(&sim, options);
    else
        simulation_run_out_of_memory(&sim);
    timers_free(&sim.timers);
    arena_free(&sim.arena);
    if (error->kind != ERROR_NONE)
        run_free(run);
    return error->kind == ERROR_NONE;
}
