/* The recorder and the monitor, on tests/programs/subject.c and on real programs. Its times are CPU
 * times or lower bounds, so a busy host does not change them. */
#include <signal.h>

#include "tests/support/support.h"

static const Results *replay(const char *cpus) {
    return sweep(format("cpus = '%s', workload = { trace = 't', replay = 'recorded' }", cpus));
}

static const Results *record(const char *behaviour, const char *cpus) {
    expect(0, format("smpsim record --one-cpu -o t -- \"$SUBJECT\" %s", behaviour));
    return replay(cpus);
}

/* The first run of a results file. It is freed when the next is asked for. */
static json_t *first_run(const char *path) {
    static json_t *top;
    json_decref(top);
    top = json_load_file(path, 0, NULL);
    ck_assert_ptr_nonnull(top);
    return json_array_get(json_object_get(top, "runs"), 0);
}

/* Tests that know locks by name need libdw. */
#ifdef HAVE_LIBDW

static json_t *monitor(const char *arguments) {
    expect(0, format("smpsim monitor -o m.json %s", arguments));
    return first_run("m.json");
}

static double number_at(json_t *object, const char *key) {
    ck_assert_msg(json_is_number(json_object_get(object, key)), "%s is not a number", key);
    return json_number_value(json_object_get(object, key));
}

static json_t *lock_starting(json_t *run, const char *start) {
    size_t index;
    json_t *lock;
    json_array_foreach(json_object_get(run, "locks"), index, lock) {
        if (strncmp(json_string_value(json_object_get(lock, "name")), start, strlen(start)) == 0)
            return lock;
    }
    ck_abort_msg("no lock's name starts with %s", start);
    return NULL;
}

START_TEST(counts_are_exact) {
    static const struct {
        const char *name, *kind;
        int per_round;
    } locks[] = {{"plain", "futex", 2},
                 {"tried", "futex", 1},
                 {"recursive", "futex", 1},
                 {"spinning", "ttas", 1},
                 {"table", "rwlock", 1},
                 {"standard", "futex", 1},
                 {"make_buckets (subject.c:", "futex", 1},
                 {"my \"own\" name", "futex", 1}};
    int threads = _i % 2 ? 200 : 4;
    const char *subject = format("-- \"$SUBJECT\" counts %d", threads);
    if (_i >= 2)
        expect(0, format("smpsim record -o t %s && smpsim t --cpus 3 --set "
                         "workload.replay=recorded -o m.json",
                         subject));
    json_t *run = _i >= 2 ? first_run("m.json") : monitor(subject);
    ck_assert_double_eq(number_at(run, "transactions"), 500 * threads);
    ck_assert_double_eq(number_at(run, "threads"), threads + 1);
    ck_assert_uint_eq(json_array_size(json_object_get(run, "locks")), COUNT_OF(locks));
    for (size_t i = 0; i < COUNT_OF(locks); i++) {
        json_t *lock = lock_starting(run, locks[i].name);
        ck_assert_double_eq(number_at(lock, "acquisitions"), 500 * threads * locks[i].per_round);
        ck_assert_str_eq(json_string_value(json_object_get(lock, "kind")), locks[i].kind);
    }
}
END_TEST

/* Four threads share one CPU, so each spends most of its time preempted. */
START_TEST(time_off_the_cpu_is_left_out) {
    expect(0,
           format("SMPSIM_PERF_EVENTS=%d \"$SMPSIM\" record --one-cpu -o t -- \"$SUBJECT\" holds",
                  _i));
    const Run *run =
        run_of("cpus = 8, locks = { plain = { kind = 'spin' } }, workload = { trace = 't' }");
    ASSERT_NEAR(run->cpu_time[ACTIVITY_WORK], 160e6, 0.1);
    ASSERT_NEAR(lock_of(run, "plain")->counters.hold_total, 40e6, 0.15);
    ck_assert_double_lt(run->elapsed, 70e6);
}
END_TEST

static const int DYING_PROGRAM_CASES[] = {SIGKILL, SIGSEGV, SIGINT, SIGTERM};

START_TEST(a_dying_program_keeps_its_recording_and_its_status) {
    int number = DYING_PROGRAM_CASES[_i];
    expect(128 + number, format("ulimit -c 0; smpsim record -o t -- \"$SUBJECT\" dies %d", number));
    ck_assert_uint_eq(lock_of(replay("2")->runs, "plain")->counters.acquisitions, 100);
    expect(128 + number,
           format("ulimit -c 0; smpsim monitor -o m.json -- \"$SUBJECT\" dies %d", number));
    ck_assert_double_eq(number_at(lock_starting(first_run("m.json"), "plain"), "acquisitions"),
                        100);
}
END_TEST

START_TEST(forks_and_execs_are_followed) {
    const char *command = "-- sh -c '\"$SUBJECT\" processes; \"$SUBJECT\" child'";
    ck_assert_double_eq(number_at(lock_starting(monitor(command), "plain"), "acquisitions"), 35);
    expect(0, format("smpsim record --one-cpu -o t %s", command));
    const Run *run = replay("8")->runs;
    ck_assert_uint_eq(lock_of(run, "plain")->counters.acquisitions, 35);
    ck_assert_double_eq(lock_of(run, "plain")->counters.contentions, 0);
    ck_assert_double_gt(run->elapsed, 70e6); /* the second command follows the first */
}
END_TEST

START_TEST(a_window_leaves_out_the_start_and_the_end) {
    Shell result =
        expect(0, "smpsim record -o t --delay 500ms --duration 1s -- \"$SUBJECT\" phases");
    ASSERT_CONTAINS(result.err, "--saturated");
    const Run *run = replay("2")->runs;
    ck_assert_uint_eq(run->lock_count, 1);
    ck_assert_uint_lt(lock_of(run, "tried")->counters.acquisitions, 140);
}
END_TEST

START_TEST(the_monitor_times_waits_and_holds) {
    json_t *run = monitor("--interval 50ms -- \"$SUBJECT\" contends");
    json_t *lock = lock_starting(run, "plain");
    ck_assert_double_eq(number_at(lock, "contentions"), 1);
    ck_assert_double_gt(number_at(json_object_get(lock, "wait"), "total"), 100e6);
    ck_assert_double_gt(number_at(json_object_get(lock, "hold"), "total"), 199e6);
    ck_assert_double_lt(number_at(json_object_get(lock, "hold"), "total"),
                        number_at(run, "elapsed"));
    ck_assert_uint_ge(json_array_size(json_object_get(run, "intervals")), 4);
    ck_assert(json_is_null(json_object_get(lock, "suspensions")));
    ck_assert(
        json_is_null(json_object_get(json_object_get(lock, "fairness"), "contended_cpu_changes")));
}
END_TEST

START_TEST(the_monitor_samples_hot_locks_and_says_so) {
    json_t *lock =
        lock_starting(monitor(format("%s -- \"$SUBJECT\" hot", _i ? "--exact" : "")), "plain");
    ck_assert_double_eq(number_at(lock, "acquisitions"), 3e6);
    ck_assert_int_eq(number_at(json_object_get(lock, "hold"), "samples") == 3e6, _i);
    ck_assert_int_eq(strstr(read_file("m.json"), "were sampled") == NULL, _i);
}
END_TEST

#endif

static const char *const REPLAY_WAITS_CASES[] = {"condition", "semaphore", "barrier", "processes",
                                                 "shells_out"};

/* Each has 120 ms of work, and its longest chain is half of that. Starting a process adds to both.
 */
START_TEST(a_replay_waits_for_causes_and_not_for_times) {
    const Run *runs = record(REPLAY_WAITS_CASES[_i], "1,8")->runs;
    ASSERT_NEAR(runs[0].elapsed - runs[1].elapsed, 60e6, 0.2);
    ck_assert_double_gt(runs[1].elapsed, 53e6);
    ck_assert_double_lt(runs[1].elapsed, 85e6);
}
END_TEST

START_TEST(blocking_stays_unless_saturated) {
    const Run *run = record("sleeps", "1")->runs;
    ASSERT_NEAR(run->cpu_time[ACTIVITY_WORK], 20e6, 0.15);
    ck_assert_double_gt(run->cpu_time[ACTIVITY_IDLE], 190e6);
    ASSERT_NEAR(run_of("cpus = 1, workload = { trace = 't', saturated = true }")->elapsed, 20e6,
                0.15);
}
END_TEST

START_TEST(locks_taken_in_both_orders_do_not_deadlock_the_replay) {
    const Results *results = record("inverts", "1-8");
    ck_assert_double_gt(results->runs[7].locks[0].counters.contentions, 0);
    ASSERT_CONTAINS(results->notes[0].text, "replayed without waiting");
}
END_TEST

START_TEST(a_real_program_is_unchanged_and_its_trace_replays) {
    const char *command =
        _i ? "sort --parallel=4 -r input" : "xz -T4 -0 --block-size=64KiB -c input";
    expect(0,
           format("seq 600000 >input; %s >plain && smpsim record --one-cpu -o t -- %s >recorded && "
                  "smpsim monitor -o m.json -- %s >monitored && cmp plain recorded && cmp plain "
                  "monitored",
                  command, command, command));
    ck_assert_uint_gt(json_array_size(json_object_get(first_run("m.json"), "locks")), 0);
    const Results *results = replay("1-64");
    ck_assert_uint_gt(results->runs[63].locks[0].counters.acquisitions, 0);
    ck_assert_double_gt(results->runs[63].speedup, 1.1);
}
END_TEST

static const struct {
    const char *command;
    int status;
    const char *out, *err_part;
} COMMANDS[] = {
    {"smpsim record -o t --as-cpus 48 -- \"$SUBJECT\" cpus", 0, "48 48 48\n", ""},
    {"smpsim record -o t -- true", 0, "", "It ran one thread"},
    {"smpsim monitor -- true", 0, "", "No lock events"},
    {"smpsim record -o t --one-cpu nproc >n; nproc | cmp - n", 0, "", ""},
    {"smpsim monitor --cpus 1 --transactions 7 --format json -- nproc", 0, "1\n",
     "\"transactions\": 7"},
    {"echo in | smpsim predict --cpus 1,2 -- sh -c 'cat; exit 7'", 7, "in\n",
     "Machine: as recorded"},
    {"smpsim predict --cpus 9 -- \"$SUBJECT\" child", 0, "", "--as-cpus"},
    {"smpsim predict --cpus 1 --keep t -o r.csv -- \"$SUBJECT\" child && smpsim t -o r.csv", 0, "",
     ""},
    {"TMPDIR=. \"$SMPSIM\" predict --set locks.x.shards=2 -- true", 2, "", "The recording is kept"},
    {"smpsim predict -- sh -c '\"${SUBJECT%/*}/static-subject\" child; true'", 0, "", "statically"},
    {"smpsim monitor -- \"${SUBJECT%/*}/static-subject\" child", 0, "", "statically"},
    {"cp \"${SUBJECT%/*}/static-subject\" s; chmod u+s s; smpsim monitor ./s child", 0, "",
     "setuid"},
    {"SMPSIM_RECORD_MIB=1 \"$SMPSIM\" record -o t -- \"$SUBJECT\" hot && smpsim t --cpus 1 -o r", 0,
     "", "lost"},
    {"smpsim calibrate -o m.lua && smpsim predict --machine m.lua -- true", 0, "",
     "Machine: m.lua"},
    {"smpsim monitor -- \"$SUBJECT\" abandons", 0, "2\n", ""},
    {"smpsim record -o t -- ./none", 127, "", "./none: cannot run it"},
    {"smpsim record -o missing/t -- echo ran", 1, "", "cannot write"},
    {"smpsim record -- true", 2, "", "-o TRACE"},
    {"smpsim monitor", 2, "", "name a command"},
    {"smpsim monitor --cpus 4096 -- echo ran", 2, "", "real CPUs"},
    {"smpsim monitor --interval 5 -- echo ran", 2, "", "--interval: "},
    {"smpsim predict --cpus 0 -- echo ran", 2, "", "--cpus: "},
    {"smpsim record --exact -o t -- true", 2, "", "unknown option"},
};

START_TEST(a_command_ends_as_documented) {
    Shell result = expect(COMMANDS[_i].status, COMMANDS[_i].command);
    ck_assert_str_eq(result.out, COMMANDS[_i].out);
    ASSERT_CONTAINS(result.err, COMMANDS[_i].err_part);
}
END_TEST

void add_preload_tests(TCase *tests) {
#ifdef HAVE_LIBDW
    ADD_LOOP(counts_are_exact, 4);
    ADD_LOOP(time_off_the_cpu_is_left_out, 2);
    ADD_LOOP(a_dying_program_keeps_its_recording_and_its_status, COUNT_OF(DYING_PROGRAM_CASES));
    ADD_TEST(forks_and_execs_are_followed);
    ADD_TEST(a_window_leaves_out_the_start_and_the_end);
    ADD_TEST(the_monitor_times_waits_and_holds);
    ADD_LOOP(the_monitor_samples_hot_locks_and_says_so, 2);
#endif
    ADD_LOOP(a_replay_waits_for_causes_and_not_for_times, COUNT_OF(REPLAY_WAITS_CASES));
    ADD_TEST(blocking_stays_unless_saturated);
    ADD_TEST(locks_taken_in_both_orders_do_not_deadlock_the_replay);
    ADD_LOOP(a_real_program_is_unchanged_and_its_trace_replays, 2);
    ADD_LOOP(a_command_ends_as_documented, COUNT_OF(COMMANDS));
}
