/* The three reasons that the study gives for queueing theory's miss. */
#include "tests/support/support.h"

static double contended_share(const LockResult *lock) {
    return lock->counters.contentions / (double)lock->counters.acquisitions;
}

/* A random arrival finds a lock taken about as often as the lock is busy, and no more. */
static double busy_share(const Run *run, const LockResult *lock) {
    return lock->counters.hold_total / run->elapsed;
}

START_TEST(ipi_broadcast_makes_arrivals_bursty) {
    const Results *results =
        sweep("cpus = 8, machine = { ipi_latency = 300 },"
              "scheduler = { notify = 'idle', dispatch = { hold('runq', 400) } },"
              "workload = { transaction = { work(exp(100000)), iowait(exp(200000)) } },"
              "variants = { one = { scheduler = { notify = 'one' } } }");
    const Run *broadcast = &results->runs[0];
    const LockResult *runq = lock_of(broadcast, "runq");
    ck_assert_double_gt(contended_share(runq), 5 * busy_share(broadcast, runq));

    /* The same traffic at random times. */
    double gap = 8 * broadcast->elapsed / (double)runq->counters.acquisitions - 400;
    const Run *random = run_of(
        format("cpus = 8, workload = { transaction = { work(exp(%f)), hold('runq', 400) } }", gap));
    ASSERT_NEAR(busy_share(random, &random->locks[0]), busy_share(broadcast, runq), 0.02);
    ck_assert_double_gt(contended_share(runq), 5 * contended_share(&random->locks[0]));

    const Run *one = &results->runs[1];
    ck_assert_double_lt(contended_share(&one->locks[0]), 1.5 * busy_share(one, &one->locks[0]));
}
END_TEST

START_TEST(an_outer_lock_shields_an_inner_one) {
    const Results *results =
        sweep("cpus = 8, workload = { transaction = { work(exp(2000)), "
              "hold('outer', { work(10), hold('inner', exp(100)) }) } },"
              "variants = { bare = { locks = { outer = { remove = true } } } }");
    const Run *nested = &results->runs[0];
    ck_assert_double_gt(busy_share(nested, lock_of(nested, "inner")), 0.3);
    ck_assert_double_eq(lock_of(nested, "inner")->counters.contentions, 0);
    ck_assert_double_gt(contended_share(lock_of(&results->runs[1], "inner")), 0.3);
}
END_TEST

/* Each suspension adds three acquisitions: a dispatch to leave, the wake, and one to come back. */
START_TEST(suspension_raises_the_run_queues_traffic) {
    const Results *results = sweep(
        "cpus = 8, scheduler = { wake = { hold('runq', 20) }, dispatch = { hold('runq', 40) } },"
        "workload = { transaction = { work(exp(20000)), hold('log', exp(2000)), "
        "maybe(0.1, iowait(1000)) } },"
        "variants = { suspend = { locks = { log = { kind = 'suspend' } } } }");
    double traffic[2];
    for (size_t i = 0; i < 2; i++) {
        const Run *run = &results->runs[i];
        traffic[i] = per_transaction(run, (double)lock_of(run, "runq")->counters.acquisitions);
    }
    const Run *suspend = &results->runs[1];
    double suspensions = per_transaction(suspend, (double)lock_of(suspend, "log")->suspensions);
    ck_assert_double_gt(traffic[1], 4 * traffic[0]);
    ASSERT_NEAR(traffic[1] - traffic[0], 3 * suspensions, 0.05);
}
END_TEST

void add_effects_tests(TCase *tests) {
    ADD_TEST(ipi_broadcast_makes_arrivals_bursty);
    ADD_TEST(an_outer_lock_shields_an_inner_one);
    ADD_TEST(suspension_raises_the_run_queues_traffic);
}
