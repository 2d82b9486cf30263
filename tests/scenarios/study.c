/* The shipped scenario against the study's Table 2. */
#include "analysis/theory/queueing.h"
#include "tests/support/support.h"

START_TEST(the_scenario_gives_table_2) {
    static const double table[3][4] = {
        {7.95, 1.49, 3884, 1252}, {1.76, 0.13, 3460, 222}, {24.49, 0.50, 212, 44}};
    const Results *results =
        results_of(format("'%s' --cpus 4", source_path("scenarios/oltp-kernel.lua")));
    const Run *base = run_named(results, "base", 4);
    for (int i = 0; i < 3; i++) {
        Counters counters = lock_of(base, format("lock%d", i + 1))->counters;
        ASSERT_NEAR(per_transaction(base, (double)counters.acquisitions), table[i][0], 0.10);
        ASSERT_NEAR(per_transaction(base, counters.contentions), table[i][1], 0.25);
        ASSERT_NEAR(per_transaction(base, counters.hold_total), table[i][2], 0.10);
        ASSERT_NEAR(per_transaction(base, counters.wait_total), table[i][3], 0.25);
    }
    double acquisitions = 0;
    for (size_t i = 0; i < base->lock_count; i++)
        acquisitions += per_transaction(base, (double)base->locks[i].counters.acquisitions);
    ck_assert_uint_eq(base->lock_count, 26);
    ASSERT_NEAR(acquisitions, 229, 0.02);
    ASSERT_NEAR(
        per_transaction(base, base->cpu_time[ACTIVITY_WORK] + base->cpu_time[ACTIVITY_OVERHEAD]),
        165000, 0.02);
    double theory = 287; /* exponential holds, with Table 2's counts */
    ck_assert_double_lt(
        fabs(log2(wait_of(run_named(results, "none_of_the_three", 4), "lock1") / theory)), 1);
}
END_TEST

void add_study_tests(TCase *tests) {
    ADD_TEST(the_scenario_gives_table_2);
}
