/* Short cuts through long traces, beside answers that are worked out by hand. */
#include <stdio.h>

#include "base/random.h"
#include "sim/excerpt_plan.h"
#include "tests/support/support.h"

enum { ROUNDS = 40000 };

static FILE *begin_trace(void) {
    FILE *out = fopen("t.trace", "w");
    fputs("smpsim-trace 2\nunit ns\nmachine lock_cost 0\n", out);
    return out;
}

/* Each round holds the lock for 100 and works for 300, on average. */
static void put_rounds(FILE *out, const char *lock, int rounds, Random *random) {
    for (int i = 0; i < rounds; i++)
        fprintf(out, "acquire %s\nwork %u\nrelease %s\nwork %u\n", lock,
                50 + random_below(random, 101), lock, 100 + random_below(random, 401));
}

static const Outcome *replay_as(const char *kind, const char *cpus, uint32_t jobs) {
    const char *path = "t.trace";
    const char *setting = format("locks.*.kind=%s", kind);
    const Outcome *outcome = attempt((ScenarioRequest){.traces = &path,
                                                       .trace_count = 1,
                                                       .cpus = cpus,
                                                       .machine = "ideal",
                                                       .assignments = &setting,
                                                       .assignment_count = 1,
                                                       .allows_excerpts = true},
                                     jobs);
    ck_assert_msg(outcome->error.kind == ERROR_NONE, "%s", outcome->error.message);
    return outcome;
}

static const Outcome *replay(const char *cpus, uint32_t jobs) {
    return replay_as("futex", cpus, jobs);
}

static const Model *model_of(const Outcome *outcome) {
    return outcome->scenario.experiments.items[0].model;
}

/* Eight threads each take a rare lock once, and then a common one that four CPUs would fill. */
static void write_contended_trace(void) {
    FILE *out = begin_trace();
    Random random = {1};
    for (int thread = 0; thread < 8; thread++) {
        fprintf(out, "thread t%d\nacquire rare\nwork 5000\nrelease rare\n", thread);
        put_rounds(out, "common", ROUNDS, &random);
    }
    fclose(out);
}

START_TEST(an_excerpt_keeps_the_work_and_the_counts) {
    write_contended_trace();
    const Outcome *outcome = replay("1,8", 2);
    ck_assert_uint_ge(model_of(outcome)->excerpt_plan->factor, 8);
    const Run *alone = &outcome->results.runs[0];
    const Run *crowded = &outcome->results.runs[1];
    ASSERT_NEAR(1e9 / alone->throughput, 8.0 * ROUNDS * 400, 0.005);
    ASSERT_NEAR(1e9 / crowded->throughput, 8.0 * ROUNDS * 100, 0.02);
    ck_assert_double_ge(crowded->throughput_ci95, 0.03 * crowded->throughput);
    const Counters *rare = &lock_of(crowded, "rare")->counters;
    ASSERT_NEAR(per_transaction(crowded, (double)rare->acquisitions), 8, 0);
    ASSERT_NEAR(per_transaction(crowded, rare->hold_total), 8 * 5000, 0.001);
    ASSERT_NEAR(per_transaction(crowded, (double)lock_of(crowded, "common")->counters.acquisitions),
                8 * ROUNDS, 0.01);
    ck_assert_double_eq(replay("1,8", 1)->results.runs[1].throughput, crowded->throughput);
}
END_TEST

/* A serial phase, a sleep, and then a pool in which one item is twice as long as the others. */
START_TEST(an_excerpt_keeps_phases_sleeps_and_pools) {
    FILE *out = begin_trace();
    Random random = {2};
    fputs("thread main\n", out);
    put_rounds(out, "main", ROUNDS, &random);
    fputs("work 20000000\nsleep 10000000\npost go\npost go\npost go\npost go\n", out);
    for (int thread = 0; thread < 4; thread++) {
        fprintf(out, "thread t%d\nwait go\nitem pool %d\n", thread, thread);
        put_rounds(out, format("own%d", thread), thread == 0 ? 4 * ROUNDS : 2 * ROUNDS, &random);
    }
    fclose(out);
    const Outcome *outcome = replay("8", 1);
    ck_assert_ptr_nonnull(model_of(outcome)->excerpt_plan);
    ASSERT_NEAR(1e9 / outcome->results.runs[0].throughput, 5.0 * ROUNDS * 400 + 30e6, 0.005);
}
END_TEST

/* One hold in a thousand takes as long as all the others together. */
START_TEST(an_excerpt_has_its_share_of_rare_long_holds) {
    FILE *out = begin_trace();
    Random random = {3};
    for (int thread = 0; thread < 8; thread++) {
        fprintf(out, "thread t%d\n", thread);
        for (int i = 0; i < ROUNDS / 1000; i++) {
            put_rounds(out, "common", 1000, &random);
            fputs("acquire common\nwork 100000\nrelease common\n", out);
        }
    }
    fclose(out);
    const Outcome *outcome = replay("8", 1);
    ck_assert_ptr_nonnull(model_of(outcome)->excerpt_plan);
    ASSERT_NEAR(1e9 / outcome->results.runs[0].throughput, 8.0 * ROUNDS * 200, 0.03);
}
END_TEST

/* One hold in 200 is 500 times as long as the others, and the other threads queue behind it. */
START_TEST(an_excerpt_has_the_queues_behind_long_holds) {
    FILE *out = begin_trace();
    Random random = {5};
    for (int thread = 0; thread < 4; thread++) {
        fprintf(out, "thread t%d\n", thread);
        for (int i = 0; i < ROUNDS; i++)
            fprintf(out, "work %u\nacquire l\nwork %d\nrelease l\n", random_below(&random, 2000),
                    random_below(&random, 200) ? 100 : 50000);
    }
    fclose(out);
    const Outcome *outcome = replay("4", 1);
    ck_assert_ptr_nonnull(model_of(outcome)->excerpt_plan);
    const Run *whole =
        results_of("t.trace --cpus 4 --machine ideal --set 'locks.*.kind=futex'")->runs;
    ASSERT_NEAR(outcome->results.runs[0].throughput, whole->throughput, 0.04);
}
END_TEST

/* Each lock is taken at 40 sites, and only `a` is ever held for long. */
START_TEST(an_excerpt_keeps_each_locks_time_apart) {
    FILE *out = begin_trace();
    Random random = {6};
    fputs("thread t\n", out);
    for (int i = 0; i < 2 * ROUNDS; i++)
        fprintf(out, "acquire a s%u\nwork %d\nrelease a\nacquire b s%u\nwork 100\nrelease b\n",
                random_below(&random, 40), i % 200 ? 100 : 50000, random_below(&random, 40));
    fclose(out);
    const Outcome *outcome = replay("1", 1);
    ck_assert_ptr_nonnull(model_of(outcome)->excerpt_plan);
    const Run *run = outcome->results.runs;
    ASSERT_NEAR(per_transaction(run, lock_of(run, "b")->counters.hold_total), 2 * ROUNDS * 100,
                0.01);
}
END_TEST

/* A few steps of any shape: nested, released out of order, shared, or on a line. Returns the time.
 */
static double put_random_piece(FILE *out, Random *random) {
    static const char *const pieces[] = {
        "acquire a\nwork %u\nrelease a\n", "acquire a\nacquire b\nrelease a\nwork %u\nrelease b\n",
        "acquire_shared c\natomic x\nwork %u\nrelease c\n", "write y\nwork %u\nread x\n",
        "acquire b\nrelease b\nwork %u\n"};
    uint32_t kind = random_below(random, 50000);
    uint32_t work = kind == 0 ? 20000000 : kind < 10 ? 100000 : random_below(random, 300);
    if (kind == 10)
        fprintf(out, "acquire rare\nsleep %u\nrelease rare\n", work);
    else
        fprintf(out, pieces[random_below(random, COUNT_OF(pieces))], work);
    return work;
}

/* On one CPU of the ideal machine, the time is the sum of all the work. */
START_TEST(an_excerpt_of_any_trace_keeps_its_work) {
    FILE *out = begin_trace();
    Random random = {(uint64_t)_i};
    double total = 0;
    for (int item = 0; item < 4; item++) {
        if (item % 2 == 0)
            fprintf(out, "thread t%d\n", item);
        fprintf(out, "item pool %d\n", item);
        for (int i = 0; i < ROUNDS; i++)
            total += put_random_piece(out, &random);
    }
    fclose(out);
    const Outcome *outcome = replay("1,4", 1);
    ck_assert_ptr_nonnull(model_of(outcome)->excerpt_plan);
    const Run *run = outcome->results.runs;
    ASSERT_NEAR(1e9 / run->throughput, total, 0.001);
    ASSERT_NEAR(per_transaction(run, (double)lock_of(run, "c")->counters.acquisitions),
                4.0 * ROUNDS / 5, 0.1);
}
END_TEST

START_TEST(threads_that_keep_waiting_for_each_other_are_replayed_whole) {
    FILE *out = begin_trace();
    Random random = {4};
    for (int thread = 0; thread < 8; thread++) {
        fprintf(out, "thread t%d\n", thread);
        for (int i = 0; i < ROUNDS / 100; i++) {
            put_rounds(out, "common", 100, &random);
            fputs("barrier all 8\n", out);
        }
    }
    fclose(out);
    ck_assert_ptr_null(model_of(replay("8", 0))->excerpt_plan);
}
END_TEST

START_TEST(spinners_that_must_share_cpus_are_replayed_whole) {
    write_contended_trace();
    const Experiment *experiments = replay_as("ticket", "7,8", 0)->scenario.experiments.items;
    ck_assert_ptr_null(experiments[0].model->excerpt_plan);
    ck_assert_uint_eq(experiments[0].run.replications, 1);
    ck_assert_ptr_nonnull(experiments[1].model->excerpt_plan);
}
END_TEST

/* One transaction in 500 is a thousand times as long as the rest, so a short run draws a few. */
START_TEST(clones_count_their_transactions_by_length) {
    FILE *out = begin_trace();
    fputs("thread t\n", out);
    for (int i = 0; i < 1000; i++) {
        for (int round = 0; round < (i % 500 == 0 ? 50000 : 50); round++)
            fputs("acquire l\nwork 100\nrelease l\nwork 300\n", out);
        fputs("commit\n", out);
    }
    fclose(out);
    const Outcome *outcome = replay("1", 1);
    ck_assert_ptr_nonnull(model_of(outcome)->weights);
    ASSERT_NEAR(1e9 / outcome->results.runs[0].throughput, 400 * (998 * 50 + 2 * 50000) / 1000.0,
                0.005);
}
END_TEST

void add_excerpts_tests(TCase *tests) {
    ADD_TEST(an_excerpt_keeps_the_work_and_the_counts);
    ADD_TEST(an_excerpt_keeps_phases_sleeps_and_pools);
    ADD_TEST(an_excerpt_has_its_share_of_rare_long_holds);
    ADD_TEST(an_excerpt_has_the_queues_behind_long_holds);
    ADD_TEST(an_excerpt_keeps_each_locks_time_apart);
    ADD_LOOP(an_excerpt_of_any_trace_keeps_its_work, 6);
    ADD_TEST(threads_that_keep_waiting_for_each_other_are_replayed_whole);
    ADD_TEST(spinners_that_must_share_cpus_are_replayed_whole);
    ADD_TEST(clones_count_their_transactions_by_length);
}
