/* CPUs that run ahead give the same results, in distribution, as an event for every step does. */
#include "analysis/sweep/sweep.h"
#include "locks/kinds.h"
#include "tests/support/support.h"

/* With and without siblings, stays and time slices; from little contention to far too much. */
static const struct {
    const char *machine;
    int cpus, threads, think_ns;
} LOADS[] = {
    {"x86-88", 16, 16, 20000}, {"x86-88", 16, 16, 5000}, {"x86-88", 48, 48, 1000},
    {"server", 8, 8, 2500},    {"server", 8, 8, 100},    {"graviton2", 4, 7, 1500},
};

static Results run_load(const char *kind, size_t load, bool is_step_by_step) {
    write_file(
        "s.lua",
        format("return { machine = '%s', cpus = %d, scheduler = { quantum = '40us' },"
               "locks = { a = { kind = '%s', lines = 1, preempt = false }, b = { kind = 'futex', "
               "lines = 2 } },"
               "workload = { threads = %d, transaction = { work(exp(%d)), hold('a', exp(100)),"
               " maybe(0.1, { hold('b', exp(50)) }) } },"
               "run = { transactions = 5000, warmup = 1000, replications = 8 } }",
               LOADS[load].machine, LOADS[load].cpus, kind, LOADS[load].threads,
               LOADS[load].think_ns));
    const Outcome *outcome = attempt((ScenarioRequest){.path = "s.lua"}, 0);
    ck_assert_msg(outcome->error.kind == ERROR_NONE, "%s", outcome->error.message);
    outcome->scenario.experiments.items->run.is_step_by_step = is_step_by_step;
    Results results;
    ck_assert(sweep_run(&outcome->scenario, (SweepOptions){.jobs = 1}, &results, &(Error){0}));
    return results;
}

static double share_of(const Run *run, Activity activity) {
    return run->cpu_time[activity] / (run->elapsed * run->cpus);
}

static void assert_agree(const Run *fast, const Run *plain) {
    double noise = hypot(fast->throughput_ci95, plain->throughput_ci95) / plain->throughput;
    ASSERT_NEAR(fast->throughput, plain->throughput, 0.005 + 1.5 * noise);
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        ck_assert_double_eq_tol(share_of(fast, activity), share_of(plain, activity), 0.01 + noise);
    if (noise > 0.1) /* a lock that collapses in some replications only has no one mean wait */
        return;
    const LockResult *a = lock_of(fast, "a");
    const LockResult *b = lock_of(plain, "a");
    ck_assert_double_eq_tol(per_transaction(fast, a->counters.contentions),
                            per_transaction(plain, b->counters.contentions), 0.02 + noise);
    ASSERT_NEAR(wait_of(fast, "a"), wait_of(plain, "a"), 0.12);
    ASSERT_NEAR(a->counters.hold_total, b->counters.hold_total, 0.02);
    ASSERT_NEAR(histogram_quantile(&a->holds, 0.9), histogram_quantile(&b->holds, 0.9), 0.05);
    ASSERT_NEAR(histogram_quantile(&a->waits, 0.5), histogram_quantile(&b->waits, 0.5), 0.15);
}

START_TEST(the_fast_path_agrees_with_the_plain_one) {
    for (size_t load = 0; load < COUNT_OF(LOADS); load++) {
        Results fast = run_load(LOCK_KINDS[_i]->name, load, false);
        Results plain = run_load(LOCK_KINDS[_i]->name, load, true);
        assert_agree(fast.runs, plain.runs);
        results_free(&fast);
        results_free(&plain);
    }
}
END_TEST

/* A lone thread pays half of the lock's cost at each end, and nothing for the line. */
START_TEST(stalls_without_events_are_still_overhead) {
    static const char *const kinds[] = {"mcs", "ticket", "ttas", "futex"};
    const Run *run =
        run_of(format("cpus = 1, machine = { lock_cost = 20 }, locks = { a = { kind = '%s' } },"
                      "workload = { transaction = { work(100), hold('a', 30) } },"
                      "run = { transactions = 1000, warmup = 10, replications = 1 }",
                      kinds[_i]));
    ASSERT_NEAR(run->elapsed, 150000, 1e-9);
    ASSERT_NEAR(run->cpu_time[ACTIVITY_WORK], 130000, 1e-9);
    ASSERT_NEAR(run->cpu_time[ACTIVITY_OVERHEAD], 20000, 1e-9);
    ASSERT_NEAR(lock_of(run, "a")->counters.hold_total, 30000, 1e-9);
}
END_TEST

void add_running_ahead_tests(TCase *tests) {
    ADD_LOOP(the_fast_path_agrees_with_the_plain_one, LOCK_KIND_COUNT);
    ADD_LOOP(stalls_without_events_are_still_overhead, 4);
}
