/* Ways of holding locks, and their options. */
#include "tests/support/support.h"

static const Run *replay(const char *keys, const char *trace) {
    write_trace(trace);
    return run_of(format("%s, workload = { trace = 't.trace' }", keys));
}

START_TEST(only_the_outermost_pair_counts) {
    const Run *run =
        _i == 0 ? replay("cpus = 1", "thread a\nacquire l\nwork 1\nacquire l\nwork 2\nrelease l\n"
                                     "work 4\nrelease l")
                : run_of(ONCE "cpus = 1, locks = { l = { shards = 9 } }, workload = { transaction ="
                              "{ hold('l', { work(1), hold('l', 2), work(4) }) } }");
    ck_assert_uint_eq(lock_of(run, "l")->counters.acquisitions, 1);
    ck_assert_double_eq(lock_of(run, "l")->counters.hold_total, 7);
}
END_TEST

START_TEST(locks_may_be_released_in_any_order) {
    const Run *run = replay("cpus = 2", "thread a\nacquire x\nwork 10\nacquire y\nwork 20\n"
                                        "release x\nwork 40\nrelease y\n"
                                        "thread b\nwork 1\nacquire x\nwork 5\nrelease x");
    ck_assert_double_eq(lock_of(run, "x")->counters.hold_total, 35);
    ck_assert_double_eq(lock_of(run, "x")->counters.wait_total, 29);
    ck_assert_double_eq(lock_of(run, "y")->counters.hold_total, 60);
}
END_TEST

/* b asks at 1 and sleeps at 51; c asks at 90 and is still spinning at the release. */
START_TEST(a_hybrid_lock_serves_a_sleeper_before_a_later_spinner) {
    const Run *run = replay("cpus = 3, locks = { l = { kind = 'hybrid', spin = 50 } }",
                            "thread a\nacquire l a\nwork 100\nrelease l\n"
                            "thread b\nwork 1\nacquire l b\nwork 10\nrelease l\n"
                            "thread c\nwork 90\nacquire l c\nwork 10\nrelease l");
    const LockResult *lock = lock_of(run, "l");
    ck_assert_str_eq(lock->sites[0].name, "b");
    ck_assert_double_eq(lock->sites[0].counters.wait_total, 99);
    ck_assert_double_eq(lock->sites[1].counters.wait_total, 20);
    ck_assert_uint_eq(lock->suspensions, 1);
    ck_assert_double_eq(run->cpu_time[ACTIVITY_SPIN], 70);
}
END_TEST

/* b spins from 1, is preempted at 100, gets the lock at 150, and runs again at 200. */
START_TEST(a_preempted_spinner_keeps_its_place) {
    const Run *run = replay("cpus = 3, scheduler = { quantum = 100 }",
                            "cpu 0\nacquire l a\nwork 150\nrelease l\n"
                            "cpu 1\nwork 1\nacquire l b\nwork 10\nrelease l\ncpu 1\nwork 500\n"
                            "cpu 2\nwork 20\nacquire l c\nwork 10\nrelease l");
    const LockResult *lock = lock_of(run, "l");
    ck_assert_str_eq(lock->sites[0].name, "b");
    ck_assert_double_eq(lock->sites[0].counters.wait_total, 199);
    ck_assert_double_eq(lock->sites[1].counters.wait_total, 190);
}
END_TEST

START_TEST(a_request_that_meets_a_release_does_not_contend) {
    const Run *run = run_of("cpus = 2, workload = { transaction = { work(100), hold('l', 100) } }");
    ck_assert_double_eq(lock_of(run, "l")->counters.contentions, 0);
}
END_TEST

START_TEST(hold_scale_covers_nested_work_but_not_io) {
    const Run *run = run_of(ONCE "cpus = 1, locks = { a = { hold_scale = 0.5 }, b = { hold_scale = "
                                 "0.1 } }, workload = { transaction = { hold('a', { work(100), "
                                 "hold('b', 1000), iowait(7), work(20) }), work(3) } }");
    ck_assert_double_eq(lock_of(run, "b")->counters.hold_total, 50);
    ck_assert_double_eq(lock_of(run, "a")->counters.hold_total, 117);
    ck_assert_double_eq(run->elapsed, 120);
}
END_TEST

static const Run *saturate(const char *options) {
    return run_of(format("cpus = 8, machine = { lock_cost = 25 }, locks = { l = { %s } },"
                         "workload = { transaction = { hold('l', 100) } }",
                         options));
}

START_TEST(a_private_lock_costs_but_never_waits) {
    const Run *run = saturate("private = true");
    ASSERT_NEAR(run->throughput, 8e9 / 125, 1e-3);
    ck_assert_uint_eq(run->lock_count, 1);
    ck_assert_double_eq(run->locks[0].counters.contentions, 0);
}
END_TEST

START_TEST(a_removed_lock_leaves_its_work) {
    const Run *run = saturate("remove = true");
    ASSERT_NEAR(run->throughput, 8e9 / 100, 1e-3);
    ck_assert_uint_eq(run->lock_count, 0);
}
END_TEST

/* A closed network of K like servers and N customers keeps N K / (N + K - 1) of them busy. */
START_TEST(shards_are_drawn_uniformly) {
    const Run *run = run_of("cpus = 8, locks = { l = { shards = 5 } },"
                            "workload = { transaction = { hold('l', exp(100)) } }");
    ASSERT_NEAR(run->throughput, 1e7 * 8 * 5 / 12, 0.015);
    ck_assert_uint_eq(run->lock_count, 1);
}
END_TEST

START_TEST(the_exact_name_wins_and_then_the_longest_pattern) {
    const Run *run = run_of(ONCE "cpus = 1, locks = { ['*'] = { kind = 'suspend', hold_scale = 2 },"
                                 "['buf*'] = { kind = 'hybrid' }, buf = { kind = 'spin' } },"
                                 "workload = { transaction = { hold('buf', 1), hold('buf2', 1), "
                                 "hold('log', 1) } }");
    ck_assert_str_eq(lock_of(run, "buf")->kind, "spin");
    ck_assert_str_eq(lock_of(run, "buf2")->kind, "hybrid");
    ck_assert_str_eq(lock_of(run, "log")->kind, "suspend");
    ck_assert_double_eq(run->elapsed, 6);
}
END_TEST

START_TEST(an_exclusive_kind_serializes_readers_and_says_so) {
    const Results *results =
        sweep("cpus = 4, workload = { transaction = { hold_shared('l', 100) } }");
    ASSERT_NEAR(results->runs[0].throughput, 1e7, 1e-6);
    ASSERT_CONTAINS(results->notes[0].text, "taken shared");
}
END_TEST

/* The hot loop inlines plain spin locks. A hybrid that never sleeps takes the general way. */
START_TEST(the_inlined_spin_lock_equals_the_general_one) {
    const Results *results =
        sweep("cpus = 6, variants = { general = { locks = { ['*'] = { kind = 'hybrid', spin = 1e12 "
              "} } } },"
              "run = { transactions = 2000, replications = 1 }, workload = { transaction = "
              "{ work(exp(3e7)), hold('a', { work(exp(2e6)), hold('b', exp(3e6)) }), hold('b', "
              "exp(1e6)) } }");
    const Run *runs = results->runs;
    ck_assert_double_eq(runs[0].elapsed, runs[1].elapsed);
    ck_assert_double_eq(runs[0].cpu_time[ACTIVITY_SPIN], runs[1].cpu_time[ACTIVITY_SPIN]);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_double_gt(runs[0].locks[i].counters.contentions, 100);
        ck_assert_double_eq(runs[0].locks[i].counters.wait_total,
                            runs[1].locks[i].counters.wait_total);
    }
}
END_TEST

/* Two readers' holds always overlap, so the six writers wait from start to end. */
START_TEST(a_wait_that_never_ends_is_counted) {
    const Run *run =
        run_of("cpus = 8, locks = { l = { kind = 'rwsuspend' } }, run = { transactions = 1000, "
               "warmup = 100, replications = 1 }, workload = {"
               "{ threads = 2, transaction = hold_shared('l', uniform(900, 1100)) },"
               "{ threads = 6, transaction = { work(10), hold('l', 10, 'writer') } } }");
    const LockResult *lock = lock_of(run, "l");
    ASSERT_NEAR(lock->counters.wait_total, 6 * run->elapsed, 1e-9);
    ck_assert_double_eq(lock->counters.contentions, 6);
    ck_assert_str_eq(lock->sites[0].name, "writer");
}
END_TEST

void add_holding_tests(TCase *tests) {
    ADD_TEST(a_wait_that_never_ends_is_counted);
    ADD_LOOP(only_the_outermost_pair_counts, 2);
    ADD_TEST(locks_may_be_released_in_any_order);
    ADD_TEST(a_hybrid_lock_serves_a_sleeper_before_a_later_spinner);
    ADD_TEST(a_preempted_spinner_keeps_its_place);
    ADD_TEST(a_request_that_meets_a_release_does_not_contend);
    ADD_TEST(hold_scale_covers_nested_work_but_not_io);
    ADD_TEST(a_private_lock_costs_but_never_waits);
    ADD_TEST(a_removed_lock_leaves_its_work);
    ADD_TEST(shards_are_drawn_uniformly);
    ADD_TEST(the_exact_name_wins_and_then_the_longest_pattern);
    ADD_TEST(an_exclusive_kind_serializes_readers_and_says_so);
    ADD_TEST(the_inlined_spin_lock_equals_the_general_one);
}
