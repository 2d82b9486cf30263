/* Results and timelines that other programs read, or that smpsim reads back. */

#include "tests/support.h"

static const char *const AWKWARD_NAMES[] = {"</script>", "=1+1", "a,\"b\"", "ロック",
                                            "x: 1 [<f>] ]] \\*"};

static void write_awkward_scenario(void) {
    const char *ops = "work(exp(9000))";
    for (size_t i = 0; i < COUNT_OF(AWKWARD_NAMES); i++)
        ops = format("%s, hold([=[%s]=], exp(%zu), [=[%s]=])", ops, AWKWARD_NAMES[i], 300 * (i + 1),
                     AWKWARD_NAMES[i]);
    write_file(
        "s.lua",
        format("return { cpus = 4, machine = { step_ns = 0.5 }, run = { transactions = 2000, "
               "replications = 1, interval = '1ms' }, workload = { transaction = { %s } } }",
               ops));
}

START_TEST(stored_results_read_back_whole) {
    static const char *const commands[] = {"s.lua",
                                           "analyze s.lua",
                                           "advise s.lua",
                                           "explain s.lua",
                                           "compare one.json one.lock_stat",
                                           "convert one.lock_stat"};
    write_awkward_scenario();
    expect(
        0,
        format("smpsim s.lua -o one.json && smpsim s.lua -o one.lock_stat && smpsim %s -o a.json &&"
               "smpsim convert a.json -o b.json && cmp a.json b.json",
               commands[_i]));
    for (size_t i = 0; i < COUNT_OF(AWKWARD_NAMES); i++)
        lock_of(&results_of("convert b.json")->runs[0], AWKWARD_NAMES[i]);
    expect(0, "for format in table csv html lock_stat; do for rows in summary locks sites "
              "histograms intervals; do "
              "smpsim convert a.json --format $format --show $rows || exit; done; done");
    ck_assert_str_eq(shell("smpsim convert a.json --format html | grep -c '</script>'").out, "3\n");
}
END_TEST

START_TEST(results_of_version_1_still_open) {
    const char *path = source_path("tests/fixtures/results-v1.json");
    json_t *stored = json_load_file(path, 0, NULL);
    json_t *again =
        json_loads(expect(0, format("smpsim convert '%s' --format json", path)).out, 0, NULL);
    assert_json_includes(again, stored, "");
    json_decref(stored);
    json_decref(again);
}
END_TEST

START_TEST(lock_stat_reads_back_to_its_two_decimals) {
    write_awkward_scenario();
    const Run *simulated = &results_of("s.lua")->runs[0];
    expect(
        0,
        "smpsim s.lua --format lock_stat >stat && smpsim convert stat --format lock_stat >again");
    const Run *read = &results_of("convert stat")->runs[0];
    for (const LockResult *lock = simulated->locks; lock < simulated->locks + simulated->lock_count;
         lock++) {
        const LockResult *same = lock_of(read, lock->name);
        ck_assert_uint_eq(same->counters.acquisitions, lock->counters.acquisitions);
        ck_assert_uint_eq(same->cpu_changes, lock->cpu_changes);
        ck_assert_uint_eq(same->contended_cpu_changes, lock->contended_cpu_changes);
        ck_assert_double_eq(same->counters.contentions, lock->counters.contentions);
        ck_assert_double_eq(same->sites[0].counters.contentions, lock->counters.contentions);
        ck_assert_str_eq(same->sites[0].name, lock->name);
        ck_assert_double_eq_tol(same->counters.hold_total, lock->counters.hold_total / 2, 5.01);
        ck_assert_double_eq_tol(same->counters.wait_total, lock->counters.wait_total / 2, 5.01);
        ck_assert_double_eq_tol(histogram_max(&same->waits), histogram_max(&lock->waits) / 2, 5.01);
    }
    ck_assert_str_eq(read_file("again"), read_file("stat"));
}
END_TEST

/* The source is known here, so the scenario should give back its rates and its waits. */
START_TEST(a_scenario_from_lock_stat_is_like_its_source) {
    write_awkward_scenario();
    const Run *source = &results_of("s.lua")->runs[0];
    expect(0, format("smpsim s.lua -o k.lock_stat && smpsim convert k.lock_stat --cpus 4 --elapsed "
                     "%.0fns -o k.lua",
                     source->elapsed / 2));
    ASSERT_CONTAINS(read_file("k.lua"), "lock_stat could not tell");
    const Run *model = &results_of("k.lua --cpus 4")->runs[0];
    for (const LockResult *lock = source->locks; lock < source->locks + source->lock_count;
         lock++) {
        Counters same = lock_of(model, lock->name)->counters;
        ASSERT_NEAR(same.hold_total / model->elapsed, lock->counters.hold_total / source->elapsed,
                    0.05);
        ASSERT_NEAR(same.wait_total / model->elapsed, lock->counters.wait_total / source->elapsed,
                    0.3);
    }
}
END_TEST

START_TEST(lock_stat_0_3_has_readers_modules_and_odd_names) {
    const char *path = source_path("tests/fixtures/lock_stat-0.3.txt");
    const Run *run = &results_of(format("convert '%s'", path))->runs[0];
    const LockResult *writers = lock_of(run, "&pool->sem#2/1-W");
    ck_assert(run->cpus == 0 && isnan(run->elapsed) && run->transactions == UNKNOWN_COUNT);
    ck_assert_double_eq(writers->counters.wait_total, 12000);
    ck_assert_double_eq(histogram_min(&writers->holds), 250);
    ck_assert_str_eq(writers->sites[0].name, "pool_get+0x10/0x80 [pool]");
    ck_assert_double_eq(writers->blocked_by.items[0].amount, 5);
    ck_assert_uint_eq(lock_of(run, "&pool->sem#2/1-R")->counters.acquisitions, 3000);
    ck_assert_uint_eq(lock_of(run, "(timer) queue: lock")->counters.acquisitions, 4000);
    expect(0, format("smpsim convert '%s' --cpus 2 --elapsed 1s -o k.lua", path));
    const Run *model = &results_of("k.lua --cpus 2")->runs[0];
    ASSERT_NEAR(model->throughput, 8000, 0.02);
    ck_assert_str_eq(lock_of(model, "&pool->sem#2/1")->kind, "rwsuspend");
    ASSERT_CONTAINS(expect(2, format("smpsim convert '%s' -o k.lua", path)).err, "--elapsed");
    ASSERT_CONTAINS(expect(2, format("head -c 400 '%s' >cut; smpsim convert cut", path)).err,
                    "cut:6: ");
}
END_TEST

/* The sum of the slices of one name, in nanoseconds. */
static double time_in_slices(const char *name, double *last_end) {
    json_t *top = json_load_file("timeline.json", 0, NULL);
    ck_assert_ptr_nonnull(top);
    double sum = 0;
    size_t index;
    json_t *event;
    json_array_foreach(json_object_get(top, "traceEvents"), index, event) {
        double length = 1000 * json_number_value(json_object_get(event, "dur"));
        *last_end =
            fmax(*last_end, 1000 * json_number_value(json_object_get(event, "ts")) + length);
        sum += strcmp(json_string_value(json_object_get(event, "name")), name) == 0 ? length : 0;
    }
    json_decref(top);
    return sum;
}

START_TEST(a_timeline_adds_up_and_changes_nothing) {
    write_awkward_scenario();
    const char *options =
        _i ? "--machine x86-48 --set 'locks.*.kind=futex' --set workload.threads=9" : "";
    const Run *run = &results_of(format("s.lua %s --timeline timeline.json", options))->runs[0];
    double end = 0;
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++)
        ASSERT_NEAR(time_in_slices(lock->name, &end), lock->counters.hold_total * run->step_ns,
                    1e-3);
    expect(0, "smpsim s.lua --set run.warmup=0 --timeline timeline.json --window 1ms+50us");
    end = 0;
    ASSERT_NEAR(time_in_slices("running thread 1", &end), 45000, 0.25);
    ASSERT_NEAR(end, 1050000, 1e-9);
}
END_TEST

START_TEST(colour_is_for_terminals_that_want_it) {
    write_awkward_scenario();
    const char *on_terminal = "script -qec '\"$SMPSIM\" s.lua' /dev/null";
    ASSERT_CONTAINS(expect(0, format("NO_COLOR= TERM=xterm %s", on_terminal)).out, "\033[1m");
    ck_assert_ptr_null(
        strchr(expect(0, format("NO_COLOR=1 TERM=xterm %s", on_terminal)).out, '\033'));
    ck_assert_ptr_null(strchr(expect(0, "NO_COLOR= TERM=xterm smpsim s.lua").out, '\033'));
}
END_TEST

START_TEST(lock_stat_may_be_pasted_with_prompts_or_have_no_locks) {
    expect(0, format("cp '%s' whole && { echo 'me@smpsim-lab:~$ cat /proc/lock_stat'; cat whole; "
                     "echo 'me@smpsim-lab:~$ '; } >pasted && sed '/con-bounces/q' whole >none",
                     source_path("tests/fixtures/lock_stat-0.3.txt")));
    ck_assert_str_eq(expect(0, "smpsim convert pasted --format csv").out,
                     expect(0, "smpsim convert whole --format csv").out);
    ck_assert_uint_eq(results_of("convert none")->runs[0].lock_count, 0);
}
END_TEST

START_TEST(sites_between_a_class_s_two_rows_are_kept) {
    write_file("stat", "lock_stat version 0.3\n"
                       "a-W: 1 1 1 1 1 1 1 1 1 1\n a 3 [<ffffffff8150ad8e>] first\n"
                       "a-R: 1 1 1 1 1 1 1 1 1 1\n a 4 [<ffffffff8150ad8e>] second\n");
    const Run *run = &results_of("convert stat")->runs[0];
    ck_assert_str_eq(lock_of(run, "a-W")->sites[0].name, "first");
    ck_assert_str_eq(lock_of(run, "a-R")->sites[0].name, "second");
    expect(0, "sed -i 's/a 4/a 40000000000000000000/' stat");
    ASSERT_CONTAINS(expect(2, "smpsim convert stat").err, "stat:5: a call site's count is over");
}
END_TEST

void add_exchange_tests(TCase *tests) {
    ADD_TEST(sites_between_a_class_s_two_rows_are_kept);
    ADD_TEST(lock_stat_may_be_pasted_with_prompts_or_have_no_locks);
    ADD_LOOP(stored_results_read_back_whole, 6);
    ADD_TEST(results_of_version_1_still_open);
    ADD_TEST(lock_stat_reads_back_to_its_two_decimals);
    ADD_TEST(a_scenario_from_lock_stat_is_like_its_source);
    ADD_TEST(lock_stat_0_3_has_readers_modules_and_odd_names);
    ADD_LOOP(a_timeline_adds_up_and_changes_nothing, 2);
    ADD_TEST(colour_is_for_terminals_that_want_it);
}
