/* smpsim advise */
#include "tests/support/support.h"

static const Results *advise(const char *keys, int cpus) {
    write_file("s.lua", format("return { %s }", keys));
    return results_of(format("advise s.lua --cpus %d", cpus));
}

static const Advice *advice_on(const Results *results, const char *change) {
    for (size_t i = 0; i < results->advice_count; i++)
        if (strcmp(results->advice[i].change, change) == 0)
            return &results->advice[i];
    ck_abort_msg("%s was not tried", change);
    return NULL;
}

/* Twelve background threads queue for one lock, while the measured ones need another. */
START_TEST(the_most_waited_for_lock_need_not_come_first) {
    const Results *results = advise(
        "workload = { { threads = 4, transaction = { work(exp(100)), hold('needed', 100) } },"
        "{ threads = 12, background = true, transaction = hold('noisy', exp(1000)) } }",
        16);
    ck_assert_str_eq(results->runs[0].locks[0].name, "noisy");
    ck_assert_str_eq(results->advice[0].lock, "needed");
    ASSERT_NEAR(results->advice[0].gain, 2, 0.03);
}
END_TEST

/* Saturated, a transaction takes the longer hold: 400, then 250. Without any it takes 1650 / 32. */
START_TEST(gains_follow_the_bottlenecks_and_reproduce) {
    const Results *results = advise("workload = { transaction = { work(exp(1000)), hold([[a.\"b\" "
                                    "']], 400), hold('c', 250) } }",
                                    32);
    ASSERT_NEAR(advice_on(results, "hold_scale=0.5")->gain, 400.0 / 250, 0.01);
    ck_assert_double_lt(advice_on(results, "hold_scale=0.5")->gain_ci95, 0.02);
    ck_assert_str_eq(results->next_limit, "c");
    for (size_t i = 0; i < results->advice_count; i++) {
        write_file("set", results->advice[i].set);
        ASSERT_NEAR(results_of("s.lua --cpus 32 --set \"$(cat set)\"")->runs[0].throughput,
                    results->advice[i].gain * results->runs[0].throughput, 1e-12);
    }
    const char *line = expect(0, "smpsim advise s.lua --cpus 32 | grep -m 1 -o -e '--set .*'").out;
    expect(0, format("smpsim s.lua --cpus 2 %s", line));
}
END_TEST

START_TEST(it_says_when_no_lock_is_the_limit) {
    ASSERT_CONTAINS(
        advise("workload = { transaction = { work(exp(1e5)), hold('a', 10) } }", 4)->conclusion,
        "no lock is the limit");
    ASSERT_CONTAINS(advise("workload = { transaction = work(5) }", 4)->conclusion,
                    "no lock is the limit");
    ASSERT_CONTAINS(
        advise("workload = { transaction = { work(exp(9)), hold('a', 100), hold('b', 100) } }", 16)
            ->conclusion,
        "several are together");
    ASSERT_CONTAINS(advise("workload = { transaction = { work(exp(9)), hold('a', exp(100)), "
                           "hold('b', exp(100)) } }",
                           16)
                        ->conclusion,
                    "removing them all");
}
END_TEST

/* The gate keeps the two orders of a and b apart, so it cannot go; its hold of 200 can shrink. */
START_TEST(a_lock_that_cannot_be_removed_is_still_advised_on) {
    const Results *results = advise("workload = { { threads = 4, transaction = hold('gate', { "
                                    "work(180), hold('a', { work(10), hold('b', 10) }) }) },"
                                    "{ threads = 4, transaction = hold('gate', { work(180), "
                                    "hold('b', { work(10), hold('a', 10) }) }) } }",
                                    8);
    ASSERT_CONTAINS(results->conclusion, "gate is the limit");
    ck_assert_ptr_null(strstr(results->conclusion, "no lock is the limit"));
    ck_assert_double_gt(advice_on(results, "hold_scale=0.5")->gain, 1.7);
}
END_TEST

START_TEST(sqlite_is_told_of_its_malloc) {
    const Results *results =
        results_of(format("advise '%s' --cpus 32", source_path("traces/samples/sqlite.trace.gz")));
    ck_assert_str_eq(results->advice[0].lock, "sqlite_malloc");
    ASSERT_NEAR(results->advice[0].gain, 32 / 7.01, 0.03);
}
END_TEST

START_TEST(predict_ends_with_advice) {
    const char *report = expect(0, "smpsim predict --cpus 1,8 -- \"$SUBJECT\" holds 16").err;
    ASSERT_CONTAINS(report, "the limit is the lock");
    ASSERT_CONTAINS(strstr(report, "What to try"), "--set ");
}
END_TEST

/* On 4 CPUs the main thread works alone for 200 ms, and then the lock is held for 80 in all. */
START_TEST(predict_names_only_one_limit) {
    const char *report = expect(0, "smpsim predict --cpus 1,4 -- \"${SUBJECT%/*}/waits\" "
                                   "starts_serially_then_locks 2>&1 | tr '\\n' ' '")
                             .out;
    ASSERT_CONTAINS(report, "is the serial work of thread");
    ASSERT_CONTAINS(strstr(report, "What to try"), "Share the work of starts_serially_then_locks");
}
END_TEST

void add_advice_tests(TCase *tests) {
    ADD_TEST(predict_names_only_one_limit);
    ADD_TEST(a_lock_that_cannot_be_removed_is_still_advised_on);
    ADD_TEST(the_most_waited_for_lock_need_not_come_first);
    ADD_TEST(gains_follow_the_bottlenecks_and_reproduce);
    ADD_TEST(it_says_when_no_lock_is_the_limit);
    ADD_TEST(sqlite_is_told_of_its_malloc);
    ADD_TEST(predict_ends_with_advice);
}
