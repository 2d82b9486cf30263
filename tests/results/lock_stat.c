/* Linux's lock_stat, read and written. */
#include "tests/support/awkward.h"
#include "tests/support/support.h"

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

void add_lock_stat_tests(TCase *tests) {
    ADD_TEST(lock_stat_reads_back_to_its_two_decimals);
    ADD_TEST(a_scenario_from_lock_stat_is_like_its_source);
    ADD_TEST(lock_stat_0_3_has_readers_modules_and_odd_names);
    ADD_TEST(lock_stat_may_be_pasted_with_prompts_or_have_no_locks);
    ADD_TEST(sites_between_a_class_s_two_rows_are_kept);
}
