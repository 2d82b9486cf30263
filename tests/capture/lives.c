/* A recording holds all of a program's time, and each of its locks once, as what it is. The
 * programs are in tests/programs/lives.c. */

#include "capture/sources/preload/lane.h"
#include "tests/support/support.h"

#define LIVES "\"${SUBJECT%/*}/lives\""

static Shell record(int status, const char *options, const char *behaviour) {
    return expect(status, format("smpsim record --one-cpu --as-cpus 4 %s -o t -- %s %s", options,
                                 LIVES, behaviour));
}

static const Run *replay_saturated(void) {
    return run_of("cpus = 8, workload = { trace = 't', saturated = true }");
}

/* Each does 100 ms of work, in four parts. */
static const struct {
    const char *behaviour;
    int status;
    bool sleeps;
    double elapsed_ms;
} TIMES[] = {
    {"pool_on_pipe", 0, false, 25},        {"pool_on_sockets", 0, false, 25},
    {"pool_on_eventfd", 0, false, 25},     {"is_killed", 137, true, 25},
    {"makes_many_locks", 0, false, 25},    {"reuses_an_address", 0, true, 25},
    {"copies_by_fork", 0, false, 25},      {"locks_by_cpu", 0, false, 25},
    {"has_handler_in_wait", 0, false, 25}, {"leaves_wait_early", 0, false, 25},
    {"shares_by_name", 0, false, 100},     {"shares_by_file", 0, false, 100},
};

START_TEST(all_work_is_kept_and_only_real_locks_hold_it_up) {
    Shell result = record(TIMES[_i].status, "", TIMES[_i].behaviour);
    ck_assert_ptr_null(strstr(result.err, "missing"));
    ck_assert_ptr_null(strstr(result.err, "lost"));
    const Run *run =
        TIMES[_i].sleeps ? replay_saturated() : run_of("cpus = 8, workload = { trace = 't' }");
    ck_assert_double_eq_tol(run->cpu_time[ACTIVITY_WORK], 107e6, 13e6);
    ck_assert_double_eq_tol(run->elapsed, 1e6 * TIMES[_i].elapsed_ms + 7e6, 12e6);
}
END_TEST

/* The library measures its own cost as the program starts, in a scratch log. */
START_TEST(signals_at_the_start_spoil_nothing) {
    record(0, "", "starts_amid_signals");
    ck_assert_double_ge(replay_saturated()->cpu_time[ACTIVITY_WORK], 4e6);
}
END_TEST

START_TEST(a_thread_that_outlives_the_window_keeps_its_work) {
    record(137, "--duration 200ms", "is_killed");
    ck_assert_double_gt(replay_saturated()->cpu_time[ACTIVITY_WORK], 10e6);
}
END_TEST

/* It had used 1 ms at its last event, and 51 ms when the process ended. */
START_TEST(a_thread_preempted_as_it_begins_a_pause_keeps_its_work) {
    static Lane lane = {.thread = 1, .clock = {.is_running = true, .is_paused = true}};
    lane.clock.cpu_ns = 51000000;
    lane_store_sample(&lane, 1, 51000000);
    ck_assert_uint_eq(lane_unlogged_work(&lane, 1), 0);
    lane.clock.counted_to_ns = 1000000;
    ck_assert_uint_eq(lane_unlogged_work(&lane, 1), 50000000);
}
END_TEST

START_TEST(an_unrecorded_child_is_reported) {
    Shell result =
        expect(0, "smpsim record -o t -- sh -c 'env -i \"$0\" pool_on_pipe; true' " LIVES);
    ASSERT_CONTAINS(result.err, "1 child process went unrecorded, starting with \"lives\"");
    ASSERT_CONTAINS(result.err, "of the CPU time is missing");
}
END_TEST

START_TEST(a_timed_lock_that_fails_still_waits) {
    record(0, "", "times_out");
    ck_assert_double_gt(run_of("cpus = 2, workload = { trace = 't' }")->elapsed, 80e6);
}
END_TEST

START_TEST(memory_goes_by_living_threads) {
    ck_assert_int_lt(strtol(record(0, "", "has_many_threads").out, NULL, 10), 10000);
}
END_TEST

#define MODERN "\"${SUBJECT%/*}/modern\""

/* With its blocking skipped, only dependencies can keep its 40 ms of work from overlapping. */
static void assert_serial(const char *arguments) {
    expect(0, format("smpsim record --one-cpu -o t -- %s %s", MODERN, arguments));
    const Run *run = replay_saturated();
    ck_assert_double_gt(run->cpu_time[ACTIVITY_WORK], 36e6);
    ck_assert_double_gt(run->elapsed, 0.85 * run->cpu_time[ACTIVITY_WORK]);
}

static const char *const WAYS_TO_WAIT[] = {"recv", "recvfrom", "recvmmsg",     "preadv2",
                                           "poll", "ppoll",    "epoll_pwait2", "futex_waitv"};

START_TEST(fortified_and_newer_calls_are_dependencies) {
    assert_serial(format("takes_turns %s", WAYS_TO_WAIT[_i]));
}
END_TEST

static const char *const WAYS_TO_START[] = {"clone", "syscall", "pidfd_spawn"};

START_TEST(a_process_starts_when_it_was_started) {
    assert_serial(format("starts_late %s", WAYS_TO_START[_i]));
    ck_assert_ptr_null(strstr(expect(0, "smpsim convert t").out, "was not seen"));
}
END_TEST

START_TEST(a_process_whose_start_was_not_seen_is_a_doubt) {
    expect(0, "smpsim record -o t -- " MODERN " starts_late unseen");
    ASSERT_CONTAINS(results_doubt(results_of("t --cpus 2")), "the start of 1 of the processes");
}
END_TEST

#ifdef HAVE_LIBDW

START_TEST(attributes_are_recorded) {
    record(0, "", "has_attributes");
    const char *trace = expect(0, "smpsim convert t | sed 's/\\.[0-9]* / /'").out;
    ASSERT_CONTAINS(trace, "spin adaptive 2000\n");
    ASSERT_CONTAINS(trace, "lock inheriting pi\n");
    ASSERT_CONTAINS(trace, "lock for_writers rwlock\nprefer for_writers writers\n");
}
END_TEST

static const char *const WAYS_TO_WATCH[] = {
    "record -o t -- " LIVES " uses_wrappers && smpsim t --cpus 1",
    "record -o t --delay 50ms -- " LIVES " uses_wrappers && smpsim t --cpus 1",
    "record -o t -- \"${SUBJECT%/*}/split-lives\" uses_wrappers && smpsim t --cpus 1",
    "monitor -o /dev/stdout -- " LIVES " uses_wrappers"};

START_TEST(names_look_past_wrappers) {
    const char *table = expect(0, format("smpsim %s", WAYS_TO_WATCH[_i])).out;
    ASSERT_CONTAINS(table, "use_cache (lives.c:");
    ASSERT_CONTAINS(table, "use_journal (lives.c:");
}
END_TEST

#ifdef HAVE_LIBIBERTY
START_TEST(rust_names_are_readable) {
    record(0, "", "has_rust_names");
    const char *table = expect(0, "smpsim t --cpus 1").out;
    ASSERT_CONTAINS(table, "app::{{closure}}::LOCK ");
    ASSERT_CONTAINS(table, "app::cache::LOCK ");
}
END_TEST
#endif

START_TEST(a_hot_member_has_a_row_of_its_own) {
    record(0, "", _i ? "has_slow_member" : "has_hot_member");
    const Run *run = run_of("cpus = 4, workload = { trace = 't' }");
    ck_assert_uint_eq(run->lock_count, 2);
    ck_assert_uint_eq(lock_of(run, _i ? "fields+0x78" : "stripes+0x78")->counters.acquisitions,
                      _i ? 512 : 4868);
}
END_TEST

START_TEST(a_stripped_program_gets_a_hint) {
    ASSERT_CONTAINS(
        expect(0, "strip -o bare " LIVES " && smpsim record -o t -- ./bare has_hot_member").err,
        "symbols");
}
END_TEST

#endif

void add_lives_tests(TCase *tests) {
    ADD_LOOP(all_work_is_kept_and_only_real_locks_hold_it_up, COUNT_OF(TIMES));
    ADD_TEST(a_thread_that_outlives_the_window_keeps_its_work);
    ADD_LOOP(signals_at_the_start_spoil_nothing, 8);
    ADD_TEST(a_thread_preempted_as_it_begins_a_pause_keeps_its_work);
    ADD_TEST(an_unrecorded_child_is_reported);
    ADD_TEST(a_timed_lock_that_fails_still_waits);
    ADD_TEST(memory_goes_by_living_threads);
    ADD_LOOP(fortified_and_newer_calls_are_dependencies, COUNT_OF(WAYS_TO_WAIT));
    ADD_LOOP(a_process_starts_when_it_was_started, COUNT_OF(WAYS_TO_START));
    ADD_TEST(a_process_whose_start_was_not_seen_is_a_doubt);
#ifdef HAVE_LIBDW
    ADD_TEST(attributes_are_recorded);
    ADD_LOOP(names_look_past_wrappers, COUNT_OF(WAYS_TO_WATCH));
    ADD_LOOP(a_hot_member_has_a_row_of_its_own, 2);
    ADD_TEST(a_stripped_program_gets_a_hint);
#ifdef HAVE_LIBIBERTY
    ADD_TEST(rust_names_are_readable);
#endif
#endif
}
