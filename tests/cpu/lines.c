/* Cache lines as ops, on cases worked by hand. A transfer takes 50 steps. */
#include "tests/support/support.h"

static const Run *loop_on(int cpus, const char *machine, const char *locks, const char *ops) {
    return run_of(format("cpus = %d, machine = { line_transfer = 50, %s }, locks = { %s },"
                         "workload = { transaction = %s }",
                         cpus, machine, locks, ops));
}

static const struct {
    const char *machine, *locks, *ops;
    double cycle;
} LOOPS[] = {
    {"atomic_cost = 10", "", "atomic('x')", 50 + 10},
    {"atomic_cost = 10", "x = { private = true }", "atomic('x')", 10 / 8.0},
    {"atomic_cost = 10", "x = { remove = true }", "{ atomic('x'), work(8) }", 1},
    {"atomic_cost = 4, far_atomic = 9", "", "atomic('x')", 9},
    {"atomic_cost = 10, transfer_occupancy = 0.4", "", "atomic('x')", 20 + 10},
    {"", "", "{ write('x'), work(1) }", 50},
    {"", "", "{ read('x'), work(8) }", 1},
};

START_TEST(eight_cpus_take_turns_at_a_line) {
    const Run *run = loop_on(8, LOOPS[_i].machine, LOOPS[_i].locks, LOOPS[_i].ops);
    ASSERT_NEAR(1e9 / run->throughput, LOOPS[_i].cycle, 0.01);
}
END_TEST

/* In a stay of 200 on average, it gets about 20 more atomics in. */
START_TEST(an_owner_gets_several_accesses_in) {
    const Run *run = loop_on(2 << _i, "atomic_cost = 10, line_stay = 200", "", "atomic('x')");
    ASSERT_NEAR(1e9 / run->throughput, (50 + 10 + 200) / 21.0, 0.1);
    ck_assert_str_eq(run->limit.cause, "line");
    ck_assert_str_eq(run->limit.name, "x");
}
END_TEST

/* A time slice is over before the line has come, and the next thread must not run on without it. */
START_TEST(a_new_thread_waits_for_the_line_that_its_cpu_asked_for) {
    const Run *run = run_of("cpus = 8, machine = { line_transfer = 1000, line_stay = 1 }, "
                            "scheduler = { quantum = 20000 },"
                            "workload = { threads = 16, transaction = { atomic('x'), work(10) } }");
    ck_assert_double_gt(1e9 / run->throughput, 700);
}
END_TEST

/* Nobody comes back within a stay, so there might as well be none. */
START_TEST(a_stay_that_nobody_uses_costs_nothing) {
    const Run *run = run_of(
        format("cpus = 64, machine = { line_transfer = 70, atomic_cost = 8, line_stay = %d },"
               "workload = { transaction = { atomic('x'), work(2000) } }",
               35 * _i));
    ASSERT_NEAR(1e9 / run->throughput, 70 + 8, 0.01);
}
END_TEST

/* The holder's release takes the line from the spinners, and the winner's read takes it back. */
START_TEST(ttas_hands_over_in_two_transfers) {
    const Run *run =
        loop_on(2 + 3 * _i, "", "l = { kind = 'ttas' }", "{ hold('l', 1000), work(400) }");
    ASSERT_NEAR(1e9 / run->throughput, 1000 + 2 * 50, 0.002);
}
END_TEST

static const Run *replay(const char *machine) {
    return run_of(format("cpus = 2, machine = { line_transfer = 50, %s },"
                         "workload = { trace = 't.trace' }",
                         machine));
}

START_TEST(a_reader_keeps_its_copy_until_a_write) {
    write_file("t.trace", "smpsim-trace 2\ncpu 0\nwrite x\nwork 500\nwrite x\n"
                          "cpu 1\nwork 100\nread x\nread x\nwork 1000\nread x\nread x\n");
    const LockResult *line = lock_of(replay(""), "x");
    ck_assert_str_eq(line->kind, "line");
    ck_assert_uint_eq(line->counters.acquisitions, 6);
    ck_assert_double_eq(line->counters.contentions, 3);
    ck_assert_double_eq(line->counters.wait_total, 3 * 50);
}
END_TEST

START_TEST(a_lone_transfer_takes_its_whole_latency) {
    write_file("t.trace", "smpsim-trace 2\ncpu 0\natomic x\ncpu 1\nwork 100\natomic x\n");
    ck_assert_double_eq(replay("transfer_occupancy = 0.1")->elapsed, 100 + 50);
}
END_TEST

START_TEST(a_store_stalls_only_the_next_atomic) {
    write_file("t.trace", format("smpsim-trace 2\ncpu 0\nwrite x\ncpu 1\nwork 100\nwrite x\n"
                                 "work 20\n%s own\n",
                                 _i ? "atomic" : "read"));
    ck_assert_double_eq(replay("store_slack = 60")->elapsed, _i ? 150 : 120);
}
END_TEST

START_TEST(a_spinning_wait_needs_no_kernel) {
    write_file("t.trace",
               format("smpsim-trace 2\ncpu 0\nwork 1000\npost go\ncpu 1\n%s go\nwork 5\n",
                      _i ? "spin_wait" : "wait"));
    ck_assert_double_eq(replay("ipi_latency = 300")->elapsed, _i ? 1005 : 1305);
}
END_TEST

START_TEST(a_sample_is_scaled_up_to_the_whole) {
    const Run *run = run_of(
        format("cpus = 2, workload = { trace = '%s' }",
               source_path(_i ? "tests/fixtures/lines-v2.bin" : "tests/fixtures/lines-v2.trace")));
    ck_assert_double_eq(run->elapsed, 460);
    ck_assert_double_eq(lock_of(run, "hits")->counters.contentions, 2);
    ck_assert_str_eq(lock_of(run, "hits")->sharing, "true");
    ck_assert_str_eq(lock_of(run, "cells")->sharing, "false");
}
END_TEST

START_TEST(advice_for_a_line_is_to_stop_sharing_it) {
    write_file("s.lua", "return { cpus = 8, machine = { line_transfer = 50, atomic_cost = 10 },"
                        "workload = { transaction = { atomic('x'), work(70) } } }");
    const Results *results = results_of("advise s.lua");
    size_t i = 0;
    while (i < results->advice_count && strcmp(results->advice[i].change, "private=true") != 0)
        i++;
    ck_assert_uint_lt(i, results->advice_count);
    ASSERT_NEAR(results->advice[i].gain, 60 / (80 / 8.0), 0.01);
}
END_TEST

/* Real ones do, on every machine for which there are measurements. */
START_TEST(many_waiters_level_off) {
    const Results *results =
        sweep(format("cpus = '48,192', machine = 'x86-48', locks = { l = { kind = '%s' } },"
                     "workload = { transaction = { hold('l', 10), work(10) } }",
                     _i ? "ttas" : "futex"));
    ASSERT_NEAR(results->runs[1].throughput, results->runs[0].throughput, 0.25);
}
END_TEST

START_TEST(a_name_is_a_lock_or_a_line) {
    const Outcome *outcome =
        attempt_lua("return { workload = { transaction = { hold('x', 1), atomic('x') } } }");
    ASSERT_CONTAINS(outcome->error.message, "\"x\"");
}
END_TEST

void add_lines_tests(TCase *tests) {
    ADD_LOOP(eight_cpus_take_turns_at_a_line, COUNT_OF(LOOPS));
    ADD_LOOP(an_owner_gets_several_accesses_in, 3);
    ADD_TEST(a_new_thread_waits_for_the_line_that_its_cpu_asked_for);
    ADD_LOOP(a_stay_that_nobody_uses_costs_nothing, 2);
    ADD_LOOP(ttas_hands_over_in_two_transfers, 2);
    ADD_TEST(a_lone_transfer_takes_its_whole_latency);
    ADD_TEST(a_reader_keeps_its_copy_until_a_write);
    ADD_LOOP(a_store_stalls_only_the_next_atomic, 2);
    ADD_LOOP(a_spinning_wait_needs_no_kernel, 2);
    ADD_LOOP(a_sample_is_scaled_up_to_the_whole, 2);
    ADD_TEST(advice_for_a_line_is_to_stop_sharing_it);
    ADD_LOOP(many_waiters_level_off, 2);
    ADD_TEST(a_name_is_a_lock_or_a_line);
}
