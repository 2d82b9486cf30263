/* From a real program on one CPU to its time on many, its limit and smpsim's confidence. The right
 * answers follow from how tests/programs/waits.c and server.c are built. */
#include "tests/support/support.h"

#define WAITS "\"${SUBJECT%/*}/waits\""
#define SERVER "\"${SUBJECT%/*}/server\""

static Shell record(const char *behaviour) {
    return expect(0, format("smpsim record --one-cpu --as-cpus 4 -o t -- %s %s", WAITS, behaviour));
}

/* Without samples, nothing has high confidence. */
static bool has_profile(Shell recording) {
    return !strstr(recording.err, "it could not look for shared lines");
}

static const struct {
    const char *behaviour;
    double work_ms, elapsed_ms;
    const char *limit;
} REPLAYS[] = {
    {"queues_by_condition", 200, 50, "none"},
    {"queues_by_semaphore", 200, 50, "none"},
    {"queues_by_pipe", 200, 50, "none"},
    {"shares_a_counter", 200, 50, "none"},
    {"waits_on_own_futex", 200, 50, "none"},
    {"has_ticker", 200, 50, "none"},
    {"has_own_atomics", 200, 50, "none"},
    {"has_slow_producer", 300, 102, "thread"},
    {"starts_serially", 300, 150, "thread"},
    {"waits_for_signal", 200, 200, "thread"},
    {"polls_a_signal_file", 200, 200, "thread"},
    {"builds_a_lock", 200, 200, "lock"},
    {"sleeps_in_turn", 200, 250, "blocking"},
    {"chains_its_tasks", 200, 200, "too_few_threads"},
    {"lends_two_connections", 200, 100, "too_few_threads"},
    {"fills_a_pipe", 200, 196, "thread"},
};

/* A virtual machine that its host stalls charges the stall to a thread, as work. */
static Shell record_unstalled(const char *behaviour, double work_ms) {
    for (int tries_left = 2;; tries_left--) {
        Shell recording = record(behaviour);
        double recorded_ms = results_of("t --cpus 1")->runs[0].cpu_time[ACTIVITY_WORK] / 1e6;
        if (recorded_ms < work_ms + 12 || tries_left == 0)
            return recording;
    }
}

/* A busy host makes sleeps longer. */
START_TEST(a_wait_replays_by_its_cause) {
    Shell recording = record_unstalled(REPLAYS[_i].behaviour, REPLAYS[_i].work_ms);
    const Results *results = results_of("t --cpus 1,4");
    const Run *run = &results->runs[1];
    bool sleeps = strcmp(REPLAYS[_i].limit, "blocking") == 0;
    ck_assert_double_gt(run->elapsed / 1e6, 0.9 * REPLAYS[_i].elapsed_ms);
    ck_assert_double_lt(run->elapsed / 1e6, (sleeps ? 2 : 1.15) * REPLAYS[_i].elapsed_ms + 8);
    ck_assert_str_eq(run->limit.cause, REPLAYS[_i].limit);
    ck_assert_msg(!has_profile(recording) || strcmp(results->confidence, "high") == 0, "%s",
                  recording.err);
}
END_TEST

/* On one CPU it may see the end before the last worker has gone, and then nothing shows the cause.
 */
START_TEST(work_after_polling_comes_last_or_is_doubted) {
    record("polls_for_the_end");
    const Results *results = results_of("t --cpus 8");
    ck_assert(results->runs[0].elapsed > 90e6 || strcmp(results->confidence, "low") == 0);
}
END_TEST

/* On a crowded host, a short thread can have its turns between the kernel's ticks, and so get too
 * few samples. */
START_TEST(serial_work_is_placed) {
    Shell recording;
    const char *table;
    int tries = 0;
    do {
        recording = record("starts_serially");
        table = expect(0, "smpsim t --cpus 1,4 | tr '\\n' ' '").out;
    } while (has_profile(recording) && !contains(table, "mostly in") && ++tries < 3);
    ASSERT_CONTAINS(table, "the serial work of thread waits/1");
    ASSERT_CONTAINS(table, has_profile(recording) ? "mostly in prepare_alone" : CANNOT_TELL);
}
END_TEST

START_TEST(more_cpus_than_threads_is_a_limit) {
    record("has_ticker");
    ck_assert_str_eq(results_of("t --cpus 1,16")->runs[1].limit.cause, "too_few_threads");
}
END_TEST

static const struct {
    const char *behaviour, *reason;
} DOUBTS[] = {
    {"stays_in_kernel", "in the kernel"},
    {"shares_rounds_by_an_atomic", "unequal parts of each round"},
    {"polls_between_batches", "polls with short sleeps"},
};

START_TEST(what_cannot_be_replayed_widens_the_range) {
    Shell recording = record(DOUBTS[_i].behaviour);
    const Results *results = results_of("t --cpus 1,4");
    if (!has_profile(recording))
        return;
    ck_assert_double_gt(results->range.most, 1.5 * results->range.least);
    ASSERT_CONTAINS(results->range.cause, DOUBTS[_i].reason);
}
END_TEST

static const struct {
    const char *behaviour, *cause, *name;
} HIDDEN[] = {
    {"shares_an_atomic", "line", "hits"},
    {"yields_for_a_lock", "lock", "is_held"},
    {"sleeps_for_a_lock", "lock", "is_held"},
};

/* All the work is under a lock, or on a line. Holds of milliseconds fall in few samples. */
START_TEST(what_pthreads_never_hears_of_is_the_limit) {
    if (!has_profile(record(HIDDEN[_i].behaviour)))
        return;
    const Results *results = results_of("t --cpus 1,4 --machine x86-48");
    ck_assert_double_lt(results->range.least, 1.5);
    if (results_doubt(results))
        return;
    ck_assert_double_lt(results->runs[1].speedup, 2);
    ck_assert_str_eq(results->runs[1].limit.cause, HIDDEN[_i].cause);
    ASSERT_CONTAINS(results->runs[1].limit.name, HIDDEN[_i].name);
}
END_TEST

START_TEST(only_a_time_that_ends_the_work_is_a_deadline) {
    if (has_profile(record(_i ? "works_until_a_deadline" : "notes_its_longest_latency")))
        ck_assert(contains(expect(0, "smpsim convert t | grep ^doubt || true").out, "fixed_time") ==
                  _i);
}
END_TEST

START_TEST(a_hot_key_gains_nothing_from_shards) {
    record("has_hot_key");
    double plain = results_of("t --cpus 4")->runs[0].throughput;
    const char *sharded = "t --cpus 4 --set 'locks.*.shards=16'";
    ck_assert_double_lt(results_of(sharded)->runs[0].throughput, 1.15 * plain);
    ck_assert_double_gt(
        results_of(format("%s --set 'locks.*.even=true'", sharded))->runs[0].throughput, 2 * plain);
}
END_TEST

static const char *const SERVERS[] = {"keeps_connections", "accepts_each_time", "takes_datagrams"};

/* It was idle for half of the time, and its housekeeper sleeps. */
START_TEST(a_server_is_replayed_as_saturated) {
    expect(0, format("%s load %s & smpsim record --one-cpu -o t -- %s %s && wait $!", SERVER,
                     SERVERS[_i], SERVER, SERVERS[_i]));
    const Results *results = results_of("t --cpus 1,5");
    ck_assert_str_eq(results->transaction, "a request");
    ASSERT_NEAR((double)results->runs[1].transactions, 200, 0.05);
    ck_assert_double_gt(results->runs[1].speedup, 3.2);
    ck_assert_double_lt(results->runs[1].throughput, 4000);
}
END_TEST

START_TEST(a_check_runs_the_command_again) {
    Shell result = shell("smpsim predict --check --as-cpus 4 -o r.json -- "
                         "sh -c 'echo >>runs; exec \"$0\" has_ticker' " WAITS);
    if (strtol(expect(0, "nproc").out, NULL, 10) == 1) {
        ASSERT_CONTAINS(result.err, "it needs two CPUs");
        return;
    }
    ck_assert_str_eq(expect(0, "wc -l <runs").out, "3\n");
    RealityCheck check = results_of("convert r.json")->check;
    ASSERT_NEAR(check.predicted, check.cpus, 0.35);
    ck_assert_double_gt(check.measured, 0);
    ASSERT_CONTAINS(expect(2, "smpsim predict --check --duration 1s -- true").err, "--check");
}
END_TEST

START_TEST(a_table_with_one_lock_gains_from_shards) {
    record("has_lone_shard");
    ck_assert_double_gt(results_of("t --cpus 4 --set 'locks.*.shards=16'")->runs[0].throughput,
                        2 * results_of("t --cpus 4")->runs[0].throughput);
}
END_TEST

void add_waits_tests(TCase *tests) {
    ADD_LOOP(a_wait_replays_by_its_cause, COUNT_OF(REPLAYS));
    ADD_TEST(serial_work_is_placed);
    ADD_TEST(work_after_polling_comes_last_or_is_doubted);
    ADD_TEST(more_cpus_than_threads_is_a_limit);
    ADD_LOOP(what_cannot_be_replayed_widens_the_range, COUNT_OF(DOUBTS));
    ADD_LOOP(what_pthreads_never_hears_of_is_the_limit, COUNT_OF(HIDDEN));
    ADD_LOOP(only_a_time_that_ends_the_work_is_a_deadline, 2);
    ADD_TEST(a_hot_key_gains_nothing_from_shards);
    ADD_LOOP(a_server_is_replayed_as_saturated, COUNT_OF(SERVERS));
    ADD_TEST(a_check_runs_the_command_again);
    ADD_TEST(a_table_with_one_lock_gains_from_shards);
}
