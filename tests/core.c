/* The building blocks, against brute force and published values. */
#include <stdlib.h>

#include "analysis/replications.h"
#include "analysis/statistics.h"
#include "sched/cpu_set.h"
#include "sim/event_queue.h"
#include "sim/text.h"
#include "sim/timers.h"
#include "tests/support.h"

START_TEST(the_event_queue_agrees_with_a_scan) {
    const uint32_t cpus = (uint32_t[]){1, 2, 3, 33, MAX_CPUS}[_i];
    Arena arena = {0};
    EventQueue queue;
    Ticks *times = ARENA_NEW(&arena, Ticks, cpus);
    ck_assert(event_queue_init(&queue, cpus, &arena));
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        times[cpu] = NEVER;
    Random random = {1};
    for (int round = 0; round < 3000; round++) {
        uint32_t cpu = random_below(&random, cpus);
        times[cpu] = event_queue_horizon(&queue) + LONGEST_DURATION - random_below(&random, 50);
        event_queue_set(&queue, cpu, times[cpu]);
        uint32_t other = random_below(&random, cpus);
        if (other != cpu) {
            times[other] = NEVER;
            event_queue_clear(&queue, other);
        }
        event_queue_reorder_ties(&queue, random_bits(&random));
        Ticks earliest = NEVER;
        for (uint32_t each = 0; each < cpus; each++)
            earliest = times[each] < earliest ? times[each] : earliest;
        ck_assert_int_eq(event_queue_time_in(&queue, event_queue_first(&queue)), earliest);
        ck_assert_int_eq(times[event_queue_leaf_of(&queue, event_queue_first(&queue))], earliest);
        ck_assert_int_eq(event_queue_time_of(&queue, other), times[other]);
    }
    arena_free(&arena);
}
END_TEST

START_TEST(timers_fire_by_time_and_then_in_order) {
    Timers timers = {0};
    Random random = {2};
    for (uint32_t i = 0; i < 1000; i++)
        ck_assert(timers_add(&timers, random_below(&random, 20), 0, i));
    Timer last = timers_take_first(&timers);
    for (int i = 1; i < 1000; i++) {
        Timer next = timers_take_first(&timers);
        ck_assert(next.due > last.due || (next.due == last.due && next.subject > last.subject));
        last = next;
    }
    ck_assert_int_eq(timers_first_due(&timers), NEVER);
    timers_free(&timers);
}
END_TEST

/* As in a run: each that fires sets another, mostly a whole slice ahead and sometimes sooner. */
START_TEST(timers_that_come_and_go_agree_with_a_scan) {
    Timers timers = {0};
    Random random = {3};
    Ticks due[40];
    for (uint32_t i = 0; i < COUNT_OF(due); i++)
        ck_assert(timers_add(&timers, due[i] = i, 0, i));
    for (int round = 0; round < 5000; round++) {
        Ticks earliest = NEVER;
        for (size_t i = 0; i < timers_count(&timers); i++)
            ck_assert_int_eq(timers_at(&timers, i)->due, due[timers_at(&timers, i)->subject]);
        for (size_t i = 0; i < COUNT_OF(due); i++)
            earliest = due[i] < earliest ? due[i] : earliest;
        ck_assert_int_eq(timers_first_due(&timers), earliest);
        uint32_t subject = timers_take_first(&timers).subject;
        ck_assert_int_eq(due[subject], earliest);
        due[subject] += random_below(&random, 4) ? 100 : random_below(&random, 100);
        ck_assert(timers_add(&timers, due[subject], 0, subject));
    }
    timers_free(&timers);
}
END_TEST

START_TEST(a_cpu_set_wraps_round) {
    CpuSet set = {0};
    ck_assert_uint_eq(cpu_set_next(&set, 7), NO_CPU);
    cpu_set_add(&set, 3);
    cpu_set_add(&set, 4095);
    ck_assert_uint_eq(cpu_set_next(&set, 3), 3);
    ck_assert_uint_eq(cpu_set_next(&set, 4), 4095);
    cpu_set_remove(&set, 4095);
    ck_assert_uint_eq(cpu_set_next(&set, 4), 3);
    ck_assert_uint_eq(cpu_set_next(&set, 4095), 3);
}
END_TEST

START_TEST(histogram_bounds_are_inclusive_and_tight) {
    ck_assert_uint_eq(histogram_bucket(0), 0);
    for (uint32_t bucket = 0; histogram_bound(bucket) < 1e12; bucket++) {
        double bound = histogram_bound(bucket) * TICKS_PER_STEP;
        ck_assert_uint_eq(histogram_bucket(bound), bucket);
        ck_assert_uint_eq(histogram_bucket(bound + 1), bucket + 1);
        ck_assert_double_le(histogram_bound(bucket + 1) / histogram_bound(bucket), 1.0625);
    }
}
END_TEST

START_TEST(exponential_draws_follow_their_density) {
    enum { DRAWS = 4000000, BINS = 48 };
    Ziggurat ziggurat;
    ziggurat_init(&ziggurat);
    Sampler sampler = sampler_new(random_stream(1, 0), &ziggurat);
    Distribution distribution = exponential_duration(4e6);
    double counts[BINS + 1] = {0};
    for (int i = 0; i < DRAWS; i++) {
        Ticks bin = sampler_draw(&sampler, &distribution, &ziggurat) / 1000000;
        counts[bin < BINS ? bin : BINS]++;
    }
    for (int bin = 0; bin < BINS; bin++) {
        double expected = DRAWS * (exp(-bin / 4.0) - exp(-(bin + 1) / 4.0));
        ck_assert_double_eq_tol(counts[bin], expected, 4.5 * sqrt(expected));
    }
}
END_TEST

START_TEST(t_values_match_the_tables) {
    ASSERT_NEAR(student_t95(1), 12.706, 1e-4);
    ASSERT_NEAR(student_t95(2), 4.303, 2e-4);
    ASSERT_NEAR(student_t95(4), 2.776, 2e-4);
    ASSERT_NEAR(student_t95(9), 2.262, 2e-4);
    ASSERT_NEAR(student_t95(9999), 1.960, 2e-4);
    /* Rates of 9, 10 and 11 have a deviation of 1. */
    Sample samples[] = {{18, 2e9, 0}, {20, 2e9, 0}, {22, 2e9, 0}};
    Run run = {.step_ns = 1,
               .elapsed = 6e9,
               .transactions = 60,
               .samples.items = samples,
               .samples.count = 3};
    replications_conclude(&(Experiment){.model = &(Model){.group_count = 0}}, &run);
    ASSERT_NEAR(run.throughput_ci95, 4.303 / sqrt(3), 2e-4);
}
END_TEST

START_TEST(patterns_match_as_documented) {
    ck_assert(matches_pattern("*", "a"));
    ck_assert(matches_pattern("a*", "a"));
    ck_assert(matches_pattern("*.c:*0", "db.c:100"));
    ck_assert(matches_pattern("*ab", "aab"));
    ck_assert(!matches_pattern("a*b", "abc"));
    ck_assert(!matches_pattern("a?", "ab"));
}
END_TEST

START_TEST(names_must_be_utf8) {
    ck_assert_ptr_null(name_problem("ロック", 9));
    static const char *const bad[] = {"\xff", "\xc0\x80", "\xed\xa0\x80", "a\xe3\x83", "\x80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_ptr_nonnull(name_problem(bad[i], strlen(bad[i])));
}
END_TEST

void add_core_tests(TCase *tests) {
    ADD_LOOP(the_event_queue_agrees_with_a_scan, 5);
    ADD_TEST(timers_fire_by_time_and_then_in_order);
    ADD_TEST(timers_that_come_and_go_agree_with_a_scan);
    ADD_TEST(a_cpu_set_wraps_round);
    ADD_TEST(histogram_bounds_are_inclusive_and_tight);
    ADD_TEST(exponential_draws_follow_their_density);
    ADD_TEST(t_values_match_the_tables);
    ADD_TEST(patterns_match_as_documented);
    ADD_TEST(names_must_be_utf8);
}
