/* How many replications a run gets, and whether it has settled. */
#include "tests/support/support.h"

#define NOISY                                                                                      \
    "workload = { transaction = { work(exp(900)), hold('a', exp(100)), hold('b', lognormal(50, "   \
    "3)) } }"

START_TEST(replications_are_added_until_precise) {
    write_file("s.lua",
               "return { cpus = '1,8', run = { transactions = 500, precision = 0.005 }, " NOISY
               " }");
    const Results *results = results_of("s.lua --jobs 3");
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++) {
        ck_assert_uint_gt(run->replications, 20);
        ck_assert_double_le(run->throughput_ci95, 0.005 * run->throughput);
    }
    ASSERT_NEAR(results->runs[0].throughput, 1e9 / 1050, 0.01);
    expect(0, "smpsim s.lua -j 1 -o one.json && smpsim s.lua -j 5 -o five.json && cmp one.json "
              "five.json");
    ck_assert_uint_eq(results_of("s.lua --set run.max_replications=7")->runs[0].replications, 7);
    ASSERT_CONTAINS(expect(0, "smpsim s.lua --set run.max_replications=7 --format csv").err,
                    "run.max_replications");
}
END_TEST

/* A background job takes half of the lock's time until it ends, in the middle of the run. */
START_TEST(an_unsettled_run_gets_a_warning) {
    write_file(
        "s.lua",
        "return { cpus = 2, run = { transactions = 4000, warmup = 0 }, workload = {"
        "{ threads = 1, transaction = hold('a', exp(100)) }, { threads = 1, background = true,"
        "transaction = { work(1), times(2000, hold('a', 100)), sleep('1s') } } } }");
    ASSERT_CONTAINS(expect(0, "smpsim s.lua --format csv").err, "too short to have settled");
    ck_assert_ptr_null(
        strstr(expect(0, "smpsim s.lua --set run.warmup=3000 --format csv").err, "settled"));
}
END_TEST

void add_sweeps_tests(TCase *tests) {
    ADD_TEST(replications_are_added_until_precise);
    ADD_TEST(an_unsettled_run_gets_a_warning);
}
