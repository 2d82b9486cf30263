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
    ASSERT_NEAR(model->throughput, 4000, 0.02);
    ck_assert_str_eq(lock_of(model, "&pool->sem#2/1")->kind, "rwsem");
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

static const char *const PASTINGS[] = {
    "echo 'On Monday, 3 of 4 said:'; sed 's/^/> > /' whole; printf 'Thanks\\n-- \\nTel: 1 2 3\\n'",
    "echo 'On 16 CPUs:'; echo '```'; cat whole; echo '```'; echo 'Is 2 too many?'",
    "tr -s ' ' <whole | fold -s -w 60",
    "fmt -s -w 72 whole | sed 's/^/>/'",
    "sed 's/  /\\xc2\\xa0 /g' whole",
    "sed 1d whole",
};

START_TEST(lock_stat_reads_alike_however_it_was_pasted) {
    expect(0, format("smpsim convert '%s' --format lock_stat >whole && { %s; } >pasted",
                     source_path("tests/fixtures/lock_stat-0.3.txt"), PASTINGS[_i]));
    ck_assert_str_eq(expect(0, "smpsim convert pasted --format csv").out,
                     expect(0, "smpsim convert whole --format csv").out);
}
END_TEST

/* Rows of version 0.3 whose times are all totals. */
static const char *row(const char *name, double contentions, double bounces, double acquisitions,
                       double held_us) {
    return format("%s: %.0f %.0f 0 0 0 %.0f %.0f 0 0 %.0f\n", name, contentions, contentions,
                  bounces, acquisitions, held_us);
}

START_TEST(twins_stay_apart_with_their_readers) {
    write_file("stat", format("lock_stat version 0.3\n%s%s%s", row("a#2-R", 0, 0, 1, 0),
                              row("a#2-W", 0, 0, 2, 0), row("a#2-R", 0, 0, 3, 0)));
    const Run *run = &results_of("convert stat")->runs[0];
    ck_assert_uint_eq(lock_of(run, "a#2-R")->counters.acquisitions, 1);
    ck_assert_uint_eq(lock_of(run, "a#2 (2)-W")->counters.acquisitions, 2);
    ck_assert_uint_eq(lock_of(run, "a#2 (2)-R")->counters.acquisitions, 3);
}
END_TEST

static double contended_share(const Run *run, const char *name) {
    Counters counters = lock_of(run, name)->counters;
    return counters.contentions / (double)counters.acquisitions;
}

/* In a second on 8 CPUs, "buckets" is held for half the time and "slow" for a tenth. */
START_TEST(a_scenario_has_the_shared_locks_and_their_contention) {
    write_file("stat",
               format("lock_stat version 0.3\n%s%s%s%s%s", row("rcu_read_lock-R", 0, 0, 4e7, 4e6),
                      row("stock", 0, 9, 1e7, 2e6), row("buckets", 44e3, 8e5, 1e6, 5e5),
                      row("slow", 26e4, 8e5, 1e6, 1e5), row("&sem->wait_lock", 1, 900, 1000, 100)));
    expect(0, "smpsim convert stat --cpus 8 --elapsed 1s -o k.lua");
    const Results *results = results_of("k.lua --cpus 8");
    const Run *base = run_named(results, "base", 8);
    ck_assert(!find_lock(base, "rcu_read_lock") && !find_lock(base, "stock"));
    ck_assert_str_eq(lock_of(base, "&sem->wait_lock")->kind, "mcs");
    ASSERT_NEAR(contended_share(base, "buckets"), 0.044, 0.15);
    ASSERT_NEAR(contended_share(base, "slow"), 0.26, 0.15);
    ASSERT_NEAR(lock_of(base, "slow")->counters.hold_total / base->elapsed, 0.1, 0.05);
    ASSERT_NEAR(lock_of(base, "buckets")->counters.hold_total / base->elapsed, 0.5, 0.05);
    ASSERT_NEAR(contended_share(run_named(results, "worst_case", 8), "buckets"), 0.44, 0.2);
}
END_TEST

START_TEST(a_scenario_may_have_no_shared_lock) {
    write_file("stat", format("lock_stat version 0.3\n%s", row("stock", 0, 0, 1e7, 2e6)));
    expect(0, "smpsim convert stat --cpus 8 --elapsed 1s -o k.lua");
    ASSERT_NEAR(results_of("k.lua --cpus 1,64")->runs[1].speedup, 64, 0.02);
}
END_TEST

void add_lock_stat_tests(TCase *tests) {
    ADD_TEST(lock_stat_reads_back_to_its_two_decimals);
    ADD_TEST(a_scenario_from_lock_stat_is_like_its_source);
    ADD_TEST(lock_stat_0_3_has_readers_modules_and_odd_names);
    ADD_TEST(lock_stat_may_be_pasted_with_prompts_or_have_no_locks);
    ADD_TEST(sites_between_a_class_s_two_rows_are_kept);
    ADD_LOOP(lock_stat_reads_alike_however_it_was_pasted, COUNT_OF(PASTINGS));
    ADD_TEST(twins_stay_apart_with_their_readers);
    ADD_TEST(a_scenario_has_the_shared_locks_and_their_contention);
    ADD_TEST(a_scenario_may_have_no_shared_lock);
}
