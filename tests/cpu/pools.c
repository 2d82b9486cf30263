/* Pools, servers and the preemption by a woken thread, on traces worked by hand. */
#include "tests/support/support.h"

static const Run *replay(const char *keys, const char *body) {
    write_file("t.trace", format("smpsim-trace 2\n%s\n", body));
    return run_of(format("%s, workload = { trace = 't.trace' }", keys));
}

#define LOPSIDED                                                                                   \
    "thread a\nitem p 1\nwork 100\nitem p 2\nwork 100\nitem p 3\nwork 100\nthread b\nitem p "      \
    "4\nwork 100\n"
#define SLEEPER "thread hog\nwork 1000\nthread sleeper\nsleep 150\nwork 10\nsleep 2000\nwork 10"

static const struct {
    const char *keys, *trace;
    double elapsed;
} CASES[] = {
    /* Two workers do two items each, whoever did them in the recording. */
    {"cpus = 2", LOPSIDED, 200},
    {"cpus = 1", LOPSIDED, 400},
    /* A pool has no more workers than threads, and one with no items of its own is among them. */
    {"cpus = 4", LOPSIDED, 200},
    {"cpus = 4", LOPSIDED "thread c\nleave p\nthread d\nleave p", 100},
    /* Items start in turn: the long one comes last, and ends at 10 + 100. */
    {"cpus = 2", "thread a\nitem p 9\nwork 100\nthread b\nitem p 1\nwork 10\nitem p 2\nwork 10",
     110},
    /* An item waits until it has been queued, at 50 and at 80. */
    {"cpus = 3",
     "thread m\nwork 50\npost x\nwork 30\npost y\nthread a\nitem p 1\nwait x\nwork 100\n"
     "item p 2\nwait y\nwork 100\nthread b\nleave p",
     180},
    /* What comes before and after the items stays with its thread: b takes the last item at 10. */
    {"cpus = 2",
     "thread a\nwork 70\nitem p 1\nwork 10\nleave p\nwork 5\nthread b\nitem p 2\nwork 10", 75},
    /* A server's run ends with its last request. */
    {"cpus = 2", "server\nthread a\nwork 10\ncommit\nwork 10\ncommit\nthread b\nwork 900", 20},
    /* Faster cores shorten work, but not waits. */
    {"cpus = 1, machine = { core_speed = 4 }", "thread a\nwork 100\nsleep 100", 125},
    /* A wake-up costs less if there is no idle CPU to rouse: 100 + 3 + 30, and 100 + 10 + 30. */
    {"cpus = 1, machine = { wake_cost = 10, local_wake_cost = 3 }",
     "thread b\nwait e\nwork 30\nthread a\nwork 100\npost e", 133},
    {"cpus = 2, machine = { wake_cost = 10, local_wake_cost = 3 }",
     "thread b\nwait e\nwork 30\nthread a\nwork 100\npost e\nwork 1", 140},
    /* The sleeper starts at 100. Woken at 250, it runs at once, or else when the slice ends at 300.
     */
    {"cpus = 1, scheduler = { quantum = 100, wake_preempts = true }", SLEEPER, 2270},
    {"cpus = 1, scheduler = { quantum = 100 }", SLEEPER, 2320},
};

START_TEST(worked_cases_come_out) {
    ck_assert_double_eq(replay(CASES[_i].keys, CASES[_i].trace)->elapsed, CASES[_i].elapsed);
}
END_TEST

static const struct {
    const char *trace, *message;
} REFUSALS[] = {
    {"thread a\nacquire l\nitem p 1\nrelease l", "t.trace:4: the thread holds a lock"},
    {"thread a\nitem p 1\nitem q 2", "t.trace:4: the thread must leave the pool \"p\" first"},
    {"skew l 101\nthread a\nwork 1", "t.trace:2: a skew is a percentage"},
};

START_TEST(a_bad_pool_is_refused) {
    write_file("t.trace", format("smpsim-trace 2\n%s\n", REFUSALS[_i].trace));
    ASSERT_CONTAINS(expect(2, "smpsim t.trace").err, REFUSALS[_i].message);
}
END_TEST

/* The lock is held for all of the time, and 75% of that stays on one shard. */
START_TEST(skew_bounds_what_shards_gain) {
    const char *trace = "skew l 75\nthread a\nacquire l\nwork 100\nrelease l\ncommit";
    ASSERT_NEAR(replay("cpus = 16, locks = { l = { shards = 1000 } }", trace)->throughput,
                1e7 / 0.75, 0.03);
    ASSERT_NEAR(
        replay("cpus = 16, locks = { l = { shards = 1000, even = true } }", trace)->throughput,
        16e7, 0.03);
}
END_TEST

/* It has four items of 100 ns, and two workers. */
START_TEST(the_fixture_of_pools_opens_in_both_forms) {
    const Results *results =
        results_of(format("'%s' --cpus 1,2", source_path(_i ? "tests/fixtures/pools-v2.bin"
                                                            : "tests/fixtures/pools-v2.trace")));
    ck_assert_str_eq(results->confidence, "high");
    ck_assert_str_eq(results->transaction, "a request");
    ck_assert_double_eq(results->runs[1].elapsed, 200);
}
END_TEST

START_TEST(waits_outside_transactions_leave_a_recording_to_be_cloned) {
    const char *threads =
        "thread m\nwait e\nwork 900\nthread n\npost e\nthread a\nwork 100\ncommit";
    const Run *run = replay("cpus = 8", format("%s\n%s", _i ? "examined" : "", threads));
    ck_assert_uint_eq(run->threads, _i ? 8 : 3);
}
END_TEST

void add_pools_tests(TCase *tests) {
    ADD_LOOP(worked_cases_come_out, COUNT_OF(CASES));
    ADD_LOOP(a_bad_pool_is_refused, COUNT_OF(REFUSALS));
    ADD_TEST(skew_bounds_what_shards_gain);
    ADD_LOOP(the_fixture_of_pools_opens_in_both_forms, 2);
    ADD_LOOP(waits_outside_transactions_leave_a_recording_to_be_cloned, 2);
}
