/* The tables of perf lock contention and of mutrace. */
#include "tests/support/support.h"

static const char *fixture(const char *name) {
    return source_path(format("tests/fixtures/%s", name));
}

START_TEST(perf_gives_waits_and_nothing_else) {
    const Run *run = &results_of(format("convert '%s'", fixture("perf-lock.txt")))->runs[0];
    ck_assert_uint_eq(run->lock_count, 3);
    const LockResult *lock = lock_of(run, "alloc_fd+0x41");
    ck_assert_str_eq(lock->kind, "spinlock");
    ck_assert_double_eq(lock->counters.contentions, 400000);
    ck_assert_double_eq(lock->counters.wait_total, 90e9);
    ck_assert_double_eq(histogram_max(&lock->waits), 2.25e6);
    ck_assert(lock->counters.acquisitions == UNKNOWN_COUNT && isnan(lock->counters.hold_total));
    ck_assert_double_eq(histogram_max(&lock_of(run, "alloc_fd+0x90")->waits), 950);
}
END_TEST

START_TEST(perf_s_other_layouts_are_read_or_refused) {
    write_file("by-lock", "$ perf lock con -abl -F wait_total,contended\n"
                          "  total wait  contended            address   symbol\n\n"
                          "     2.00 ms         40   ffff9c7c40a1b2c0   mmap_lock (rwsem)\n"
                          "     1.00 ms         10   ffff9c7c40a1b300    (spinlock)\n");
    const Run *run = &results_of("convert by-lock")->runs[0];
    ck_assert_double_eq(lock_of(run, "mmap_lock")->counters.wait_total, 2e6);
    ck_assert_str_eq(lock_of(run, "ffff9c7c40a1b300")->kind, "spinlock");
    write_file("commas", "# output: contended, total wait, max wait, avg wait, type, caller\n"
                         "19, 194232, 21415, 10222, spinlock, process_one_work+0x1f0\n");
    ck_assert_double_eq(results_of("convert commas")->runs[0].locks[0].counters.wait_total, 194232);
    write_file("locks", "# output: contended, total wait, address, symbol, type\n"
                        "9, 90, ffff888100d3a040, rq_lock, spinlock\n"
                        "5, 50, ffff888100d3b040, , mutex\n"
                        "3, 30, ffff888100d3c040, &kmalloc-512, rwsem\n");
    run = &results_of("convert locks")->runs[0];
    ck_assert_str_eq(lock_of(run, "rq_lock")->kind, "spinlock");
    ck_assert_str_eq(lock_of(run, "ffff888100d3b040")->kind, "mutex");
    ck_assert_str_eq(lock_of(run, "&kmalloc-512")->kind, "rwsem");
    write_file("threads", "contended total wait pid comm\n1 2.00 ms 77 worker\n");
    ASSERT_CONTAINS(expect(2, "smpsim convert threads").err, "threads:1: these rows are by");
    write_file("cut", "contended total wait max wait type caller\n1 2.00 ms 1.0");
    ASSERT_CONTAINS(expect(2, "smpsim convert cut").err, "cut:2: max wait: expected a time");
}
END_TEST

/* The semaphore has the same caller, but is another lock. */
static const char *const SPOILT_COUNTS[] = {
    "contended  total wait  type  caller\n n/a  1.30 ms  mutex  a+0x1\n",
    "# output: contended, total wait, type, caller\nNaN, 1300, mutex, a+0x1\n"};

START_TEST(a_row_of_perf_s_with_a_spoilt_count_is_not_dropped) {
    write_file("table", SPOILT_COUNTS[_i]);
    ASSERT_CONTAINS(expect(2, "smpsim convert table").err, "table:2: contended: expected a count");
}
END_TEST

START_TEST(perf_s_callers_are_compared_with_the_lock_that_they_take) {
    write_file("s.lua", "return { cpus = 4, locks = { file_lock = { kind = 'mcs' } }, workload = {"
                        "transaction = { hold('file_lock', 100, 'alloc_fd'),"
                        "hold('file_lock', 100, 'close_fd') } } }");
    expect(0, "smpsim s.lua -o predicted.json");
    const char *arguments = format("compare '%s' predicted.json", fixture("perf-lock.txt"));
    const Results *results = results_of(arguments);
    const LockResult *measured = lock_of(&results->runs[0], "file_lock");
    ck_assert_uint_eq(results->runs[0].lock_count, 2);
    ck_assert_uint_eq(measured->site_count, 2);
    ck_assert_double_eq(measured->counters.contentions, 500000);
    /* Each CPU waits for three holds, where perf saw 120 s in 500,000 waits. */
    ASSERT_NEAR(lock_of(&results->runs[1], "file_lock")->ratios.wait, 300 / 240e3, 0.01);
    ASSERT_CONTAINS(expect(0, format("smpsim %s", arguments)).out, "240 us");
}
END_TEST

START_TEST(mutrace_gives_holds_and_its_machine) {
    const Run *run = &results_of(format("convert '%s'", fixture("mutrace.txt")))->runs[0];
    ck_assert(run->lock_count == 2 && run->cpus == 8);
    ck_assert_double_eq(run->elapsed, 1500.25e6);
    ck_assert_str_eq(run->locks[0].name, "Mutex #7");
    Counters counters = run->locks[0].counters;
    ck_assert(counters.acquisitions == 80000 && counters.contentions == 9000);
    ck_assert(counters.hold_total == 120.5e6 && isnan(counters.wait_total));
    write_file("newer", "Mutex # Changed Locked tot.Time[ms] Cont. tot.Cont[ms] Flags\n"
                        "0 5 70 1.000 9 2.500 M-.--.\n");
    counters = results_of("convert newer")->runs[0].locks[0].counters;
    ck_assert(counters.acquisitions == 70 && counters.wait_total == 2.5e6);
}
END_TEST

START_TEST(a_refusal_says_what_is_read) {
    write_file("notes", "Some notes\n");
    const char *message = expect(2, "smpsim convert notes").err;
    ASSERT_CONTAINS(message, "notes:1: ");
    ASSERT_CONTAINS(message, "lock_stat; the table of perf lock contention");
    ASSERT_CONTAINS(expect(2, "smpsim compare notes notes").err, "mutrace");
}
END_TEST

void add_other_tools_tests(TCase *tests) {
    ADD_TEST(perf_gives_waits_and_nothing_else);
    ADD_LOOP(a_row_of_perf_s_with_a_spoilt_count_is_not_dropped, COUNT_OF(SPOILT_COUNTS));
    ADD_TEST(perf_s_other_layouts_are_read_or_refused);
    ADD_TEST(perf_s_callers_are_compared_with_the_lock_that_they_take);
    ADD_TEST(mutrace_gives_holds_and_its_machine);
    ADD_TEST(a_refusal_says_what_is_read);
}
