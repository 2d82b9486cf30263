/* smpsim analyze and explain */
#include <sys/resource.h>

#include "analysis/theory/queueing.h"
#include "tests/support/support.h"

/* Table 1's counts and shares. The waits were worked out apart from smpsim, to a tenth of a step.
 */
START_TEST(analysis_gives_the_known_figures_for_table_1) {
    static const struct {
        int count;
        double share, waits[HOLD_MODEL_COUNT][3];
    } locks[] = {{7, 0.007, {{24.6, 134.2, 315.8}, {12.4, 67.5, 159.2}}},
                 {2, 0.022, {{250.1, 1687.5, 6150.7}, {127.1, 873.4, 3441.3}}},
                 {26, 0.004, {{8.0, 41.9, 92.9}, {4.0, 21.0, 46.6}}}};
    static const uint32_t cpus[] = {4, 16, 32};
    const char *body = "thread t\nwork 159555\n";
    for (int lock = 0; lock < 3; lock++)
        for (int i = 0; i < locks[lock].count; i++)
            body = format("%sacquire lock%d\nwork %.9f\nrelease lock%d\n", body, lock + 1,
                          165000 * locks[lock].share / locks[lock].count, lock + 1);
    write_trace(format("%scommit", body));
    const Results *results = results_of("analyze t.trace --cpus 4,16,32");
    ASSERT_NEAR(run_named(results, "trace", 1)->elapsed, 165000, 1e-6);
    for (int lock = 0; lock < 3; lock++)
        for (HoldModel holds = 0; holds < HOLD_MODEL_COUNT; holds++)
            for (size_t i = 0; i < 3; i++)
                ck_assert_double_eq_tol(
                    wait_of(run_named(results, HOLD_MODEL_NAMES[holds], cpus[i]),
                            format("lock%d", lock + 1)),
                    locks[lock].waits[holds][i], 0.06);
}
END_TEST

/* Far below saturation the queue is M/M/1 or M/D/1. Far above it, the lock is never free. */
START_TEST(theory_is_stable_on_4096_cpus) {
    HoldModel holds = (HoldModel)_i;
    double residual = holds == HOLDS_CONSTANT ? 0.5 : 1;
    ASSERT_NEAR(queueing_solve(holds, 4096, 1, 4096 / 0.1).wait, residual * 0.1 / 0.9, 0.002);
    ASSERT_NEAR(queueing_solve(holds, 4096, 1, 1e12).wait, residual * 4095 / 1e12, 0.01);
    ASSERT_NEAR(queueing_solve(holds, 4096, 1, 1000).wait, 4095 - 1000, 1e-9);
    ASSERT_NEAR(queueing_solve(holds, 4096, 1e6, 1e-3).wait, 4095e6, 1e-9);
    for (uint32_t cpus = 2; cpus <= 4096; cpus += 7)
        ck_assert_double_gt(queueing_solve(holds, cpus + 7, 1, 2000).wait,
                            queueing_solve(holds, cpus, 1, 2000).wait);
}
END_TEST

START_TEST(analysis_finds_nesting_and_flags_what_misleads) {
    const char *body = "lock sleepy suspend\nthread t\n";
    for (int i = 0; i < 10; i++)
        body = format(
            "%swork 1000\nacquire outer f\nwork 5\nacquire inner g\nwork 7\nrelease inner h\n"
            "release outer f\nacquire sleepy\nwork 1\nrelease sleepy\n",
            body);
    for (int i = 0; i < 10; i++)
        body = format("%sacquire bursts\nwork 1\nrelease bursts\n", body);
    write_trace(body);
    const Run *trace = &results_of("analyze t.trace")->runs[0];
    const LockResult *inner = lock_of(trace, "inner");
    ck_assert_double_eq(lock_of(trace, "outer")->counters.hold_total, 120);
    ck_assert_str_eq(inner->sites[0].name, "g");
    ck_assert_str_eq(inner->released_by.items[0].name, "h");
    ck_assert_str_eq(inner->nested_in.items[0].name, "outer");
    ck_assert_double_eq(inner->nested_in.items[0].amount, 1);
    ck_assert_uint_eq(inner->cautions, CAUTION_SHIELDED);
    ck_assert_uint_eq(lock_of(trace, "outer")->cautions, 0);
    ck_assert_uint_eq(lock_of(trace, "sleepy")->cautions, CAUTION_SUSPENDING);
    ck_assert_uint_eq(lock_of(trace, "bursts")->cautions, CAUTION_BURSTY);
}
END_TEST

static const struct {
    const char *keys, *lock, *cause;
} EXPLAIN_NAMES_CASES[] = {
    {"scheduler = { notify = 'idle', dispatch = hold('q', exp(400)) }, machine = { ipi_latency "
     "= 300 },"
     "workload = { transaction = { work(exp(1e5)), iowait(exp(2e5)) } }",
     "q", "IPIs"},
    {"workload = { transaction = { work(exp(2000)), hold('o', hold('i', exp(100))) } }", "i",
     "nesting"},
    {"machine = { ipi_latency = 500 }, locks = { s = { kind = 'suspend' } },"
     "workload = { transaction = { work(exp(9000)), hold('s', exp(300)) } }",
     "s", "suspension"},
};

/* Each workload has one cause by construction. */
START_TEST(explain_names_the_cause) {
    write_file("s.lua", format("return { %s }", EXPLAIN_NAMES_CASES[_i].keys));
    const Results *results = results_of("explain s.lua --cpus 8");
    const Finding *finding = results->findings;
    while (finding < results->findings + results->finding_count &&
           (!finding->cause || strcmp(finding->lock, EXPLAIN_NAMES_CASES[_i].lock) != 0))
        finding++;
    ck_assert(finding < results->findings + results->finding_count);
    ck_assert_str_eq(finding->cause, EXPLAIN_NAMES_CASES[_i].cause);
    ASSERT_NEAR(finding->explains, 1, 0.15);
}
END_TEST

/* Copying the settings once for each of these locks would take 1.6 GB. */
START_TEST(explain_needs_memory_in_step_with_the_locks) {
    expect(0,
           "{ echo smpsim-trace 1; for t in a b; do echo thread $t; seq 10000 | sed 's/.*/acquire "
           "l&\\nacquire in\\nwork 20\\nrelease in\\nrelease l&\\ncommit/'; done; } >t");
    expect(0, "smpsim explain t --cpus 4 -j 1 --set run.replications=1");
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    ck_assert_int_lt(usage.ru_maxrss, 800L * 1024);
}
END_TEST

void add_theory_tests(TCase *tests) {
    ADD_TEST(explain_needs_memory_in_step_with_the_locks);
    ADD_TEST(analysis_gives_the_known_figures_for_table_1);
    ADD_LOOP(theory_is_stable_on_4096_cpus, HOLD_MODEL_COUNT);
    ADD_TEST(analysis_finds_nesting_and_flags_what_misleads);
    ADD_LOOP(explain_names_the_cause, COUNT_OF(EXPLAIN_NAMES_CASES));
}
