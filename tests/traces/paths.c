/* Traces that bring a kernel's own paths, on cases worked by hand, and the sample of Linux. */
#include "tests/support/support.h"

static void write_version_2(const char *body) {
    write_file("t.trace", format("smpsim-trace 2\n%s", body));
}

START_TEST(traced_paths_run_with_a_lock_for_each_cpu) {
    const Run *run = run_of(
        format("cpus = 2, workload = { trace = '%s' }",
               source_path(_i ? "tests/fixtures/paths-v2.bin" : "tests/fixtures/paths-v2.trace")));
    ck_assert_double_eq(run->elapsed, 1155);
    ck_assert_str_eq(lock_of(run, "runq")->kind, "mcs");
    ck_assert_double_eq(lock_of(run, "runq")->counters.wait_total, 0);
    ck_assert_double_eq(lock_of(run, "own")->counters.wait_total, 0);
}
END_TEST

/* CPU 1 is in its dispatch, from 0 to 500, when CPU 0 comes to wake its thread at 100. */
START_TEST(a_wake_up_takes_the_queue_of_the_woken_thread) {
    write_version_2("per_cpu q\ncpu 0\nwork 100\npost e\nwork 5000\ncpu 1\nwait e\n"
                    "path wake\nacquire q\nwork 10\nrelease q\n"
                    "path dispatch\nacquire q\nwork 500\nrelease q\n");
    const Run *run = run_of("cpus = 2, workload = { trace = 't.trace' }");
    ck_assert_double_eq(lock_of(run, "q")->counters.wait_total, 400);
}
END_TEST

START_TEST(each_run_of_a_path_is_as_likely) {
    write_version_2("thread a\nsleep 1000\ncommit\npath wake\nwork 100\npath wake\nwork 300\n");
    ASSERT_NEAR(1e9 / run_of("cpus = 1, workload = { trace = 't.trace' }")->throughput, 1200, 0.01);
}
END_TEST

START_TEST(a_traced_path_replaces_the_cost_that_stood_for_it) {
    write_version_2("machine wake_cost 700\nthread a\nsleep 1000\npath wake\nwork 100\n");
    ck_assert_double_eq(run_of("cpus = 1, workload = { trace = 't.trace' }")->elapsed, 1100);
    ck_assert_double_eq(
        run_of("cpus = 1, workload = { trace = 't.trace' }, machine = { wake_cost = 50 }")->elapsed,
        1150);
}
END_TEST

START_TEST(clones_do_not_repeat_the_start_of_a_task) {
    write_version_2("examined\nkernel\nthread a\nwait go\nwork 9000\ncommit\nwork "
                    "100\ncommit\nthread b\npost go\n");
    ASSERT_NEAR(1e9 / run_of("cpus = 4, workload = { trace = 't.trace' }")->throughput, 25, 0.01);
}
END_TEST

static const struct {
    const char *body, *message;
} MISTAKES[] = {
    {"thread a\npath wak\n", "t.trace:3: \"wak\" is not a kernel path; did you mean \"wake\""},
    {"thread a\npath wake\nsleep 5\n", "t.trace:4: a kernel path can only work"},
    {"path wake\nacquire l\nthread a\n", "t.trace:3: thread \"wake\" acquires \"l\" here"},
    {"lock l futex\nthread a\npath wake\nacquire l\nrelease l\n", "must be of a spinning kind"},
};

START_TEST(a_mistake_in_a_path_is_placed) {
    write_version_2(MISTAKES[_i].body);
    ASSERT_CONTAINS(expect(2, "smpsim t.trace").err, MISTAKES[_i].message);
}
END_TEST

/* Each transaction of bench/transactions.c opens, writes and closes one file, and sleeps twice. */
START_TEST(the_sample_of_linux_has_its_known_counts) {
    const Run *run =
        run_of(format("cpus = 4, run = { transactions = 2000 }, workload = { trace = '%s' }",
                      source_path("traces/samples/linux.trace")));
    ASSERT_NEAR(
        per_transaction(run, (double)lock_of(run, "files_struct.file_lock")->counters.acquisitions),
        2, 0.01);
    ASSERT_NEAR(per_transaction(run, (double)lock_of(run, "inode.i_rwsem")->counters.acquisitions),
                1, 0.01);
    ASSERT_NEAR(per_transaction(run, (double)run->context_switches), 2, 0.05);
}
END_TEST

void add_paths_tests(TCase *tests) {
    ADD_LOOP(traced_paths_run_with_a_lock_for_each_cpu, 2);
    ADD_TEST(a_wake_up_takes_the_queue_of_the_woken_thread);
    ADD_TEST(each_run_of_a_path_is_as_likely);
    ADD_TEST(a_traced_path_replaces_the_cost_that_stood_for_it);
    ADD_TEST(clones_do_not_repeat_the_start_of_a_task);
    ADD_LOOP(a_mistake_in_a_path_is_placed, COUNT_OF(MISTAKES));
    ADD_TEST(the_sample_of_linux_has_its_known_counts);
}
