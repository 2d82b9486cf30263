/* The event queue and the timers, against brute force. */
#include <stdlib.h>

#include "analysis/sweep/replications.h"
#include "analysis/sweep/statistics.h"
#include "base/text.h"
#include "sched/cpu_set.h"
#include "sim/event_queue.h"
#include "sim/timers.h"
#include "tests/support/support.h"

static const uint32_t EVENT_QUEUE_CASES[] = {1, 2, 3, 33, MAX_CPUS};

START_TEST(the_event_queue_agrees_with_a_scan) {
    const uint32_t cpus = EVENT_QUEUE_CASES[_i];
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

void add_queues_tests(TCase *tests) {
    ADD_LOOP(the_event_queue_agrees_with_a_scan, COUNT_OF(EVENT_QUEUE_CASES));
    ADD_TEST(timers_fire_by_time_and_then_in_order);
    ADD_TEST(timers_that_come_and_go_agree_with_a_scan);
}
