/* The simulator against exact results of queueing theory. */
#include "tests/support/support.h"

static const double THINK = 2000, HOLD = 100;

/* Takács's solution of M/G/1//N. It needs 1 / L(s) - 1, where L is the hold's Laplace transform. */
static double exact_mean_wait(int cpus, bool is_constant) {
    double term = 1;
    double sum = 1;
    for (int k = 1; k < cpus; k++) {
        double load = k * HOLD / THINK;
        term *= (double)(cpus - k) / k * (is_constant ? expm1(load) : load);
        sum += term;
    }
    double busy = 1 - 1 / (1 + cpus * HOLD / THINK * sum);
    return cpus * HOLD / busy - THINK - HOLD;
}

START_TEST(mean_waits_are_within_two_percent_from_2_to_32_cpus) {
    bool is_constant = _i == 1;
    const Results *results =
        sweep(format("cpus = '2-32', run = { transactions = 1000000, replications = 2 },"
                     "workload = { transaction = { work(exp(2000)), hold('l', %s) } }",
                     is_constant ? "100" : "exp(100)"));
    ck_assert_uint_eq(results->run_count, 31);
    for (const Run *run = results->runs; run < results->runs + 31; run++) {
        Counters lock = run->locks[0].counters;
        ASSERT_NEAR(lock.wait_total / (double)lock.acquisitions,
                    exact_mean_wait((int)run->cpus, is_constant), 0.02);
    }
}
END_TEST

START_TEST(free_suspension_gives_the_same_queue) {
    const Run *run =
        run_of("cpus = 8, locks = { l = { kind = 'suspend' } }, "
               "run = { transactions = 200000 },"
               "workload = { transaction = { work(exp(2000)), hold('l', exp(100)) } }");
    ASSERT_NEAR(per_transaction(run, run->locks[0].counters.wait_total), exact_mean_wait(8, false),
                0.02);
}
END_TEST

/* Threads that do I/O and share one CPU are the same model, with the CPU as the server. */
START_TEST(the_run_queue_is_a_finite_source_queue) {
    const Run *run = run_of("cpus = 1, run = { transactions = 100000 }, workload = { threads = 16,"
                            "transaction = { iowait(exp(2000)), work(exp(100)) } }");
    ASSERT_NEAR(run->throughput, 16e9 / (THINK + HOLD + exact_mean_wait(16, false)), 0.01);
}
END_TEST

/* 200 seeds should miss about 10 times; 2 to 20 covers all but one case in a thousand. */
START_TEST(the_interval_covers_the_truth_95_times_in_100) {
    const Results *results =
        sweep("cpus = 8, run = { transactions = 2000 },"
              "workload = { transaction = { work(exp(2000)), hold('l', exp(100)) } },"
              "variants = (function() local all = {} for seed = 2, 200 do\n"
              "  all['s' .. seed] = { run = { seed = seed } } end return all end)()");
    double truth = 8e9 / (THINK + HOLD + exact_mean_wait(8, false));
    int misses = 0;
    for (const Run *run = results->runs; run < results->runs + 200; run++)
        misses += fabs(run->throughput - truth) > run->throughput_ci95;
    ck_assert_int_ge(misses, 2);
    ck_assert_int_le(misses, 20);
}
END_TEST

static const struct {
    const char *duration;
    double mean, p50, p99;
} DISTRIBUTIONS_HAVE_KNOWN[] = {
    {"exp(9)", 9, 6.238, 41.45},
    {"exp(0.5)", 0.5, 0.58, 2.303}, /* the median is interpolated in the bucket up to 1 */
    {"uniform(100, '0.3us')", 200, 200, 298},
    {"lognormal(1000, 1)", 1000, 707.1, 4905},
    {"empirical{ 16, 16, 16, '1us' }", 262, 16, 1000},
    {"1234.5", 1234.5, 1234.5, 1234.5},
};

START_TEST(distributions_have_their_means_and_percentiles) {
    const Run *run = run_of(format("cpus = 1, run = { transactions = 200000 },"
                                   "workload = { transaction = { hold('l', %s) } }",
                                   DISTRIBUTIONS_HAVE_KNOWN[_i].duration));
    ASSERT_NEAR(per_transaction(run, run->locks[0].counters.hold_total),
                DISTRIBUTIONS_HAVE_KNOWN[_i].mean, 0.005);
    ASSERT_NEAR(histogram_quantile(&run->locks[0].holds, 0.5), DISTRIBUTIONS_HAVE_KNOWN[_i].p50,
                0.01);
    ASSERT_NEAR(histogram_quantile(&run->locks[0].holds, 0.99), DISTRIBUTIONS_HAVE_KNOWN[_i].p99,
                0.015);
}
END_TEST

void add_queueing_tests(TCase *tests) {
    ADD_LOOP(mean_waits_are_within_two_percent_from_2_to_32_cpus, 2);
    ADD_TEST(free_suspension_gives_the_same_queue);
    ADD_TEST(the_run_queue_is_a_finite_source_queue);
    ADD_TEST(the_interval_covers_the_truth_95_times_in_100);
    ADD_LOOP(distributions_have_their_means_and_percentiles, COUNT_OF(DISTRIBUTIONS_HAVE_KNOWN));
}
