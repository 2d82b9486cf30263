/* What thinning keeps of logs that are written by hand, and what comes of a real flood. */
#include "capture/sources/preload/flood.h"
#include "tests/support/support.h"

/* A tick is a nanosecond. Each lock is taken at the site of its own number. */
enum { COST = 25, OUTER = 1, INNER, RARE, GUARD, CONDITION, OBJECTS, ROUNDS = 40000, FACTOR = 16 };

static Object objects[OBJECTS] = {[CONDITION] = {.type = OBJECT_CONDITION}};
static Flood flood;
static Shortener shortener;
static ARRAY(LogEntry) logged;
static ThreadSteps whole;

static void log_after(uint32_t work, uint8_t type, uint32_t object) {
    ck_assert(ARRAY_PUSH(
        logged, (LogEntry){work + COST, object, type == EVENT_ACQUIRE ? object : 0, .type = type}));
}

static void log_hold(uint32_t work, uint32_t lock, uint32_t length) {
    log_after(work, EVENT_ACQUIRE, lock);
    log_after(length, EVENT_RELEASE, lock);
}

static void log_transaction(Random *random) {
    log_after(random_below(random, 400), EVENT_ACQUIRE, OUTER);
    for (uint32_t i = random_below(random, 4); i > 0; i--)
        log_hold(30, INNER, 10 + random_below(random, 20));
    log_after(50, EVENT_RELEASE, OUTER);
    log_after(5, EVENT_COMMIT, 0);
}

/* As while a program runs: in parts, and with a factor that doubles on the way. */
static void thin(void) {
    ck_assert(flood_init(&flood, objects, 1));
    flood.shortening.step_cost = COST;
    flood.shortening.factor = 2;
    shortener = (Shortener){.shortening = &flood.shortening};
    whole = (ThreadSteps){.items = calloc(logged.count, sizeof(ThreadStep)), .count = logged.count};
    ck_assert_ptr_nonnull(whole.items);
    flood_survey(&flood, &(FloodReader){.thread = 1}, logged.items, logged.count, whole.items);
    flood_mark(&flood, whole.items, whole.count);
    size_t done = 0;
    for (size_t end = whole.count / 5; flood.shortening.factor < FACTOR; end += whole.count / 5) {
        done += shortener_add(&shortener, whole.items + done, end - done, false);
        flood.shortening.factor *= 2;
        shortener_halve(&shortener);
    }
    shortener_add(&shortener, whole.items + done, whole.count - done, true);
    ck_assert(!shortener.has_failed);
}

static void free_logs(void) {
    shortener_free(&shortener);
    flood_free(&flood);
    free(whole.items);
    free(logged.items);
}

typedef struct {
    double work, cost, commits, held[OBJECTS], holds[OBJECTS];
} Totals;

static Totals totals_of(ThreadSteps log) {
    Totals totals = {0};
    bool is_held[OBJECTS] = {false};
    for (const ThreadStep *entry = log.items; entry < log.items + log.count; entry++) {
        double work = entry->work > 0 && entry->type != LOG_SAMPLE ? (double)entry->work - COST : 0;
        totals.work += work;
        totals.cost += entry->work > 0 ? COST : 0;
        totals.commits += commits_in(*entry);
        for (size_t lock = 0; lock < OBJECTS; lock++)
            totals.held[lock] += is_held[lock] ? work : 0;
        if (entry->type != EVENT_ACQUIRE && entry->type != EVENT_RELEASE)
            continue;
        ck_assert(is_held[entry->object] == (entry->type == EVENT_RELEASE));
        is_held[entry->object] = entry->type == EVENT_ACQUIRE;
        totals.holds[entry->object] += entry->type == EVENT_ACQUIRE;
    }
    return totals;
}

/* Between borders: all, many windows, and less than one. A part of a block still begins with an
 * outer hold, so the last has a few too many of those. */
static const uint32_t ROUNDS_BETWEEN[] = {ROUNDS, 2000, 100};

START_TEST(work_and_commits_stay_exact_and_holds_in_proportion) {
    Random random = {(uint64_t)_i};
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        log_transaction(&random);
        if (round % ROUNDS_BETWEEN[_i] == 0)
            log_hold(100, RARE, 700);
    }
    thin();
    Totals before = totals_of(whole);
    Totals after = totals_of(shortener.kept);
    ASSERT_NEAR(after.work, before.work, 1e-6);
    ASSERT_NEAR(after.cost + (double)shortener.dropped_cost, before.cost, 1e-6);
    ck_assert_double_eq(after.commits, ROUNDS);
    for (size_t lock = OUTER; lock <= INNER; lock++) {
        ASSERT_NEAR(after.held[lock], before.held[lock], 0.02);
        ASSERT_NEAR(after.holds[lock] * FACTOR, before.holds[lock], _i < 2 ? 0.04 : 0.12);
    }
    ck_assert_double_eq(after.holds[RARE], before.holds[RARE]);
    ck_assert_double_eq(after.held[RARE], before.held[RARE]);
    free_logs();
}
END_TEST

START_TEST(a_long_hold_and_a_mutex_with_a_condition_are_kept) {
    enum { LONG_HOLD = 3000000 };
    for (uint32_t round = 0; round < ROUNDS; round++)
        log_hold(100, OUTER, round == 777 ? LONG_HOLD : 20);
    for (uint32_t round = 0; round < 1000; round++)
        log_hold(100, GUARD, 20);
    log_after(0, EVENT_WAIT_BEGIN, CONDITION);
    thin();
    ck_assert_double_eq(totals_of(shortener.kept).holds[GUARD], 1000);
    size_t long_holds = 0;
    for (size_t i = 1; i < shortener.kept.count; i++)
        long_holds += shortener.kept.items[i].work == LONG_HOLD + COST &&
                      !shortener.kept.items[i - 1].is_common;
    ck_assert_uint_eq(long_holds, 1);
    free_logs();
}
END_TEST

START_TEST(a_sample_remembers_the_shared_lock_that_it_fell_under) {
    for (uint32_t thread = 1; thread <= 2; thread++) {
        ck_assert(ARRAY_PUSH(logged, (LogEntry){.object = thread, .type = LOG_THREAD}));
        for (uint32_t round = 0; round < 1000; round++)
            log_hold(100, INNER, 20);
    }
    log_after(100, EVENT_ACQUIRE, INNER);
    ck_assert(ARRAY_PUSH(logged, (LogEntry){.object = 9, .type = LOG_SAMPLE}));
    log_after(20, EVENT_RELEASE, INNER);
    thin();
    uint32_t under = 0;
    for (size_t i = 0; i < shortener.kept.count; i++)
        under += shortener.kept.items[i].type == LOG_SAMPLE ? shortener.kept.items[i].work : 0;
    ck_assert_uint_eq(under, INNER);
    free_logs();
}
END_TEST

/* It takes one lock three million times. */
START_TEST(a_predicted_flood_is_a_sample_of_the_whole_run) {
    expect(0, "smpsim predict --keep t -o r.json -- \"$SUBJECT\" hot");
    expect(0, "[ $(smpsim convert t | grep -c '^acquire') -lt 1000000 ]");
    const Results *results = results_of("convert r.json");
    const Run *run = results->runs;
    ASSERT_NEAR(per_transaction(run, (double)run->locks[0].counters.acquisitions), 3e6, 0.03);
    ck_assert_uint_lt(results->run_count, 32);
    ck_assert_uint_eq(results->runs[results->run_count - 1].cpus, 32);
    ck_assert(!results->is_partial);
}
END_TEST

/* In the whole run each transaction took 8 x 100 / 20 ns, and the lock 8 / 20 times. */
START_TEST(a_commit_may_stand_for_many) {
    write_file("t.trace", "smpsim-trace 3\nunit ns\nsample 8\ncommits_each 20\nthread a\n"
                          "work 70\nacquire m\nwork 30\nrelease m\ncommit\n");
    const Run *run =
        results_of(_i ? "t.trace --cpus 1 --set workload.replay=recorded" : "t.trace --cpus 1")
            ->runs;
    ASSERT_NEAR(run->throughput, 1e9 / 40, 1e-6);
    ASSERT_NEAR(per_transaction(run, (double)lock_of(run, "m")->counters.acquisitions), 0.4, 1e-6);
}
END_TEST

START_TEST(only_thinned_locks_are_counted_up) {
    write_file("t.trace", "smpsim-trace 3\nunit ns\nsample 8\nunsampled rare\nthread a\nacquire m\n"
                          "work 30\nrelease m\nacquire rare\nwork 5\nrelease rare\n");
    const Run *run =
        results_of(_i ? "analyze t.trace" : "t.trace --cpus 1 --set workload.replay=recorded")
            ->runs;
    ck_assert_uint_eq(lock_of(run, "m")->counters.acquisitions, 8);
    ck_assert_uint_eq(lock_of(run, "rare")->counters.acquisitions, 1);
    ASSERT_NEAR(lock_of(run, "m")->counters.hold_total, 240, 1e-9);
    ASSERT_NEAR(lock_of(run, "rare")->counters.hold_total, 40, 1e-9);
}
END_TEST

void add_flood_tests(TCase *tests) {
    ADD_LOOP(only_thinned_locks_are_counted_up, 2);
    ADD_TEST(a_predicted_flood_is_a_sample_of_the_whole_run);
    ADD_LOOP(a_commit_may_stand_for_many, 2);
    ADD_LOOP(work_and_commits_stay_exact_and_holds_in_proportion, COUNT_OF(ROUNDS_BETWEEN));
    ADD_TEST(a_long_hold_and_a_mutex_with_a_condition_are_kept);
    ADD_TEST(a_sample_remembers_the_shared_lock_that_it_fell_under);
}
