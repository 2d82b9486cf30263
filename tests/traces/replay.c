/* Reading and replaying traces. */
#include "tests/support/support.h"

static const Results *sweep_sqlite(const char *cpus, const char *replay) {
    return sweep(format("cpus = '%s', workload = { trace = '%s', %s }", cpus,
                        source_path("traces/samples/sqlite.trace.gz"), replay));
}

START_TEST(sqlite_replays_as_recorded) {
    const Results *results = sweep_sqlite("1,4", "replay = 'recorded'");
    const Run *run = &results->runs[1];
    ck_assert_double_eq(run->cpu_time[ACTIVITY_WORK], 33543792);
    ck_assert_uint_eq(run->transactions, 1200);
    ck_assert_str_eq(run->locks[0].name, "sqlite_malloc");
    ck_assert_uint_eq(run->locks[0].counters.acquisitions, 124338);
    ck_assert_double_eq(run->locks[0].counters.hold_total, 4782266);
    ASSERT_NEAR(run->elapsed, 9206000, 0.003);
    ASSERT_NEAR(run->locks[0].counters.wait_total, 2644000, 0.02);
    ck_assert(isnan(run->throughput_ci95));
}
END_TEST

START_TEST(cloned_sqlite_levels_off_at_its_bound) {
    const Results *results = sweep_sqlite("1,16,32", "");
    ASSERT_NEAR(results->runs[0].throughput, 1200 / 33543792e-9, 0.015);
    for (size_t i = 1; i < 3; i++) {
        const Run *run = &results->runs[i];
        ASSERT_NEAR(run->speedup, 33543792.0 / 4782266, 0.015);
        ck_assert_str_eq(run->locks[0].name, "sqlite_malloc");
        ck_assert_double_eq(lock_of(run, "connection2")->counters.contentions, 0);
    }
}
END_TEST

static const Results *run_files(const char *const *paths, size_t count, const char *cpus) {
    const Outcome *outcome =
        attempt((ScenarioRequest){.traces = paths, .trace_count = count, .cpus = cpus}, 1);
    ck_assert_msg(outcome->error.kind == ERROR_NONE, "%.1500s", outcome->error.message);
    return &outcome->results;
}

static const Results *run_trace(const char *body, const char *cpus) {
    write_trace(body);
    return run_files((const char *[]){"t.trace"}, 1, cpus);
}

static const char *const DEFAULT_REPLAYS[][2] = {
    {"thread a\nwork 1\ncommit\nthread b\nwork 1\ncommit", "Replay: clone"},
    {"cpu 3\nwork 1\ncommit", "Replay: clone"},
    {"thread a\nwork 1", "recorded, because it has no commit marks"},
    {"thread a\nwork 1\npost e\ncommit", "recorded, because its threads depend"},
    {"cpu 0\nwork 1\ncommit\ncpu 1\nwork 1\ncommit", "recorded, because it has several pinned"},
};

START_TEST(the_default_replay_suits_the_trace) {
    const Results *results = run_trace(DEFAULT_REPLAYS[_i][0], "4");
    ASSERT_CONTAINS(results->notes[0].text, DEFAULT_REPLAYS[_i][1]);
    ck_assert_double_eq(results->runs[0].cpu_time[ACTIVITY_IDLE] > 0, _i >= 2);
}
END_TEST

START_TEST(the_locks_of_a_lone_thread_are_shared_by_its_clones) {
    const Run *run = run_trace("cpu 0\nacquire l\nwork 100\nrelease l\ncommit", "4")->runs;
    ASSERT_NEAR(run->throughput, 1e7, 1e-6);
}
END_TEST

START_TEST(clones_keep_the_mix_of_transactions) {
    const Results *results =
        run_trace("thread a\nwork 100\ncommit\nthread b\nwork 300\ncommit\nwork 600", "1,3");
    ASSERT_NEAR(results->runs[0].throughput, 1e9 / 200, 0.01);
    ASSERT_NEAR(results->runs[1].throughput, 3e9 / 200, 0.01);
    ASSERT_CONTAINS(results->notes[1].text, "60%");
}
END_TEST

START_TEST(clones_that_depend_on_each_other_keep_their_roles) {
    write_trace("thread c\nwait e\nwork 100\ncommit\nthread p\nwork 100\npost e\ncommit");
    const Results *results =
        sweep("cpus = '1,8', workload = { trace = 't.trace', replay = 'clone' }");
    ck_assert_uint_eq(results->runs[0].threads, 2);
    ASSERT_NEAR(results->runs[1].throughput, 8e9 / 100, 0.01);
}
END_TEST

START_TEST(a_recorded_group_is_measured_beside_a_looping_one) {
    write_trace("thread a\nacquire l\nwork 100\nrelease l");
    const Run *run = run_of("cpus = 2, workload = { { trace = 't.trace' }, { threads = 1, "
                            "transaction = work(10) } }, run = { transactions = 1000 }");
    ck_assert_uint_eq(lock_of(run, "l")->counters.acquisitions, 5);
}
END_TEST

START_TEST(a_clone_finishes_a_hold_that_spans_commits) {
    const Run *run = run_trace("thread a\nacquire l\nwork 10\ncommit\nwork 10\ncommit\nwork 30\n"
                               "release l",
                               "2")
                         ->runs;
    ASSERT_NEAR(run->throughput, 2e9 / 50, 1e-3);
}
END_TEST

START_TEST(without_commit_marks_a_cloned_thread_is_a_transaction) {
    write_trace("thread a\nwork 100");
    ASSERT_NEAR(run_of("cpus = 2, workload = { trace = 't.trace', replay = 'clone' }")->throughput,
                2e7, 1e-3);
}
END_TEST

START_TEST(files_for_each_cpu_make_one_trace) {
    write_file("0",
               "smpsim-trace 1\nunit ns\nlock l suspend\ncpu 0\nacquire l\nwork 100\nrelease l");
    write_file("1", "smpsim-trace 1\ncpu 1\nwork 40\nacquire l\nwork 5\nrelease l");
    ck_assert_int_eq(shell("gzip 1 && mv 1.gz 1").status, 0);
    const Run *run = run_files((const char *[]){"0", "1"}, 2, "2")->runs;
    ck_assert_double_eq(run->locks[0].counters.wait_total, 60);
    ck_assert_uint_eq(run->locks[0].suspensions, 1);

    /* The scenario overrides the kind, and only the first file is in ns. */
    run = run_of("cpus = 2, machine = { step_ns = 2 }, locks = { ['*'] = { kind = 'spin' } },"
                 "workload = { trace = { '0', '1' } }");
    ck_assert_double_eq(run->cpu_time[ACTIVITY_SPIN], 10);
}
END_TEST

static const char *const UNTIDY_FILES_TEXTS[] = {
    "smpsim-trace 1\r\nthread a\r\nacquire l s\r\nwork 12.5\r\nrelease l\r\n",
    "smpsim-trace 1\rthread a\racquire l s\rwork 12.5\rrelease l\r",
    "\xef\xbb\xbfsmpsim-trace 1\nthread a\nacquire l s\nwork 12.5\nrelease l",
    "\n# hello\n SMPSIM-Trace\t1 \n\n\tUnit STEPS\nLock l SPIN\nThread a#x\nACQUIRE\t\"l\"  "
    "\"\\u0073\"#\n  Work 1.25e1\n\nRelease l other\n \n",
};

START_TEST(untidy_files_read_like_clean_ones) {
    write_file("t.trace", UNTIDY_FILES_TEXTS[_i]);
    const LockResult *lock = lock_of(run_files((const char *[]){"t.trace"}, 1, "1")->runs, "l");
    ck_assert_double_eq(lock->counters.hold_total, 12.5);
    ck_assert_uint_eq(lock->site_count, 1);
    ck_assert_str_eq(lock->sites[0].name, "s");
}
END_TEST

/* Every offset puts a CRLF across the reader's buffer for some `_i`. */
START_TEST(line_numbers_survive_refills) {
    FILE *out = fopen("t.trace", "w");
    fprintf(out, "smpsim-trace 1%*s\r\nthread a\r\n", _i, "");
    for (int line = 3; line < 70000; line++)
        fputs("work 1\r\n", out);
    fputs("oops\r\n", out);
    fclose(out);
    const Outcome *outcome =
        attempt((ScenarioRequest){.traces = (const char *[]){"t.trace"}, .trace_count = 1}, 0);
    ASSERT_CONTAINS(outcome->error.message, "t.trace:70000: ");
}
END_TEST

START_TEST(the_first_format_version_still_opens) {
    const char *path = source_path("tests/fixtures/text-v1.trace");
    const Run *run = run_files(&path, 1, "2")->runs;
    ck_assert_double_eq(run->elapsed, 3e9 + 1185);
    ck_assert_uint_eq(run->transactions, 2);
    ck_assert_str_eq(lock_of(run, "a \"b\" #c")->kind, "suspend");
}
END_TEST

void add_replay_tests(TCase *tests) {
    ADD_TEST(sqlite_replays_as_recorded);
    ADD_TEST(cloned_sqlite_levels_off_at_its_bound);
    ADD_LOOP(the_default_replay_suits_the_trace, COUNT_OF(DEFAULT_REPLAYS));
    ADD_TEST(the_locks_of_a_lone_thread_are_shared_by_its_clones);
    ADD_TEST(clones_keep_the_mix_of_transactions);
    ADD_TEST(clones_that_depend_on_each_other_keep_their_roles);
    ADD_TEST(a_recorded_group_is_measured_beside_a_looping_one);
    ADD_TEST(a_clone_finishes_a_hold_that_spans_commits);
    ADD_TEST(without_commit_marks_a_cloned_thread_is_a_transaction);
    ADD_TEST(files_for_each_cpu_make_one_trace);
    ADD_LOOP(untidy_files_read_like_clean_ones, COUNT_OF(UNTIDY_FILES_TEXTS));
    ADD_LOOP(line_numbers_survive_refills, 8);
    ADD_TEST(the_first_format_version_still_opens);
}
