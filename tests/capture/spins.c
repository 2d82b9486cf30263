/* The patterns of spinning, deadlines, a cold disk and OpenMP's tasks, on events written by hand.
 */
#include "tests/support/histories.h"
#include "tests/support/support.h"

static void change_word(uint32_t thread, uint32_t word) {
    add_event(thread, EVENT_BROADCAST, word, 0, 0);
}

static void spin_until_now(uint32_t thread, uint32_t word) {
    add_event(thread, EVENT_WAIT_BEGIN, word, 0, 0);
    add_event(thread, EVENT_WAIT_END, word, 0, FLAG_SPUN);
}

/* Thread 1 spins until a count of unfinished workers is 0. */
START_TEST(a_spin_on_a_count_waits_for_every_change) {
    begin_history(4);
    make_alike(2);
    uint32_t unfinished = object_at(A, OBJECT_SPIN_WORD);
    for (uint32_t worker = 2; worker <= 4; worker++) {
        add_work(worker, MILLISECOND);
        change_word(worker, unfinished);
    }
    spin_until_now(1, unfinished);
    resolve_history();
    for (uint32_t worker = 2; worker <= 4; worker++)
        ck_assert_uint_eq(count_links(worker, 1), 1);
    ck_assert_uint_eq(history.doubts.count, 0);
}
END_TEST

/* Each change lets one like thread go. In the miss it lets both others go, as a barrier does. */
START_TEST(like_threads_that_spin_in_turn_are_a_doubt) {
    begin_history(3);
    make_alike(1);
    uint32_t word = object_at(A, OBJECT_SPIN_WORD);
    for (uint32_t turn = 0; turn < 9; turn++) {
        add_work(1 + turn % 3, MILLISECOND);
        change_word(1 + turn % 3, word);
        spin_until_now(1 + (turn + 1) % 3, word);
        if (_i)
            spin_until_now(1 + (turn + 2) % 3, word);
    }
    resolve_history();
    ck_assert_double_eq(doubt_raised(DOUBT_TURNS).size, !_i);
}
END_TEST

/* In the miss it works on after the deadline, as one that reports its progress does. */
START_TEST(work_that_ends_at_a_deadline_is_a_doubt) {
    begin_history(2);
    add_event(1, EVENT_SPAWN, 2, 0, 0);
    add_work(2, 100 * MILLISECOND);
    add_event(2, EVENT_DEADLINE, 0, 0, 0);
    add_work(2, _i ? 50 * MILLISECOND : 1000);
    add_event(1, EVENT_JOIN, 2, 0, 0);
    resolve_history();
    ck_assert_double_eq_tol(doubt_raised(DOUBT_FIXED_TIME).size, !_i, 0.01);
}
END_TEST

static const struct {
    uint32_t ms;
    bool is_called_off;
    double size;
} ALARMS[] = {{100, false, 1}, {100, true, 0}, {50, false, 0}, {60000, false, 0}};

/* The work takes 100 ms. */
START_TEST(work_that_ends_at_an_alarm_is_a_doubt) {
    begin_history(2);
    add_event(1, EVENT_ALARM, 0, ALARMS[_i].ms, 0);
    add_event(1, EVENT_SPAWN, 2, 0, 0);
    if (ALARMS[_i].is_called_off)
        add_event(1, EVENT_ALARM, 0, 0, 0);
    add_work(2, 100 * MILLISECOND);
    add_event(1, EVENT_JOIN, 2, 0, 0);
    add_event(1, EVENT_ALARM, 0, 0, 0);
    resolve_history();
    ck_assert_double_eq_tol(doubt_raised(DOUBT_FIXED_TIME).size, ALARMS[_i].size, 0.01);
}
END_TEST

/* It works on after the first deadline. In the miss, the same code watches for the second. */
START_TEST(a_deadline_for_housekeeping_is_no_doubt) {
    begin_history(2);
    add_event(1, EVENT_SPAWN, 2, 0, 0);
    for (uint32_t round = 0; round < 2; round++) {
        add_work(2, 50 * MILLISECOND);
        add_event(2, EVENT_DEADLINE, 0, _i ? 7 : 7 + round, 0);
    }
    add_event(1, EVENT_JOIN, 2, 0, 0);
    resolve_history();
    ck_assert_double_eq_tol(doubt_raised(DOUBT_FIXED_TIME).size, !_i, 0.01);
}
END_TEST

START_TEST(a_slow_write_on_a_busy_cpu_is_not_the_disks) {
    begin_history(2);
    for (int write = 0; write < 4; write++)
        add_event(1, EVENT_BLOCKED, 0, 500, FLAG_ON_DISK | FLAG_CROWDED);
    add_event(2, EVENT_BLOCKED, 0, 70000, FLAG_ON_DISK | (_i ? 0 : FLAG_CROWDED));
    resolve_history();
    ck_assert_int_eq(thread_at(&history, 1)->events.items[3].type, EVENT_BLOCKED);
    ck_assert_int_eq(thread_at(&history, 2)->events.items[0].type,
                     _i ? EVENT_BLOCKED : EVENT_UNSEEN_WAIT);
}
END_TEST

/* In the miss it waits for a write, which it would next time too. */
START_TEST(reading_from_the_disk_is_a_doubt) {
    begin_history(1);
    add_work(1, 1);
    history.last_time += MILLISECOND;
    add_event(1, EVENT_BLOCKED, 0, 1000, FLAG_ON_DISK | (_i ? 0 : FLAG_READS_DISK));
    add_work(1, 3 * MILLISECOND);
    resolve_history();
    ck_assert_double_eq_tol(doubt_raised(DOUBT_COLD_DISK).size, _i ? 0 : 0.25, 0.01);
}
END_TEST

static void run_task(uint32_t thread, uint32_t task) {
    add_event(thread, EVENT_TASK_BEGINS, 0, task, 0);
    add_event(thread, EVENT_ITEM, 1, 1, FLAG_OF_TASKS);
    add_work(thread, MILLISECOND);
    add_event(thread, EVENT_TASK_ENDS, 0, 0, 0);
}

/* Thread 1 makes two tasks that use one variable: both read it, or the first writes it. */
START_TEST(a_task_follows_its_maker_and_what_it_depends_on) {
    begin_history(3);
    for (uint32_t task = 1; task <= 2; task++) {
        add_event(1, EVENT_TASK_NEEDS, 0, A, _i && task == 1 ? 0 : FLAG_SHARED);
        add_event(1, EVENT_TASK_MADE, 0, task, 0);
    }
    run_task(2, 1);
    run_task(3, 2);
    resolve_history();
    ck_assert_uint_eq(count_links(1, 2), 1);
    ck_assert_uint_eq(count_links(1, 3), 1);
    ck_assert_uint_eq(count_links(2, 3), (size_t)_i);
}
END_TEST

/* The parent reads the end of a pipe that its child's exec closes. */
START_TEST(waiting_for_an_exec_is_a_dependency) {
    begin_history(3);
    history.has_several_processes = true;
    add_event(1, EVENT_SPAWN, 2, 0, 0);
    add_work(2, MILLISECOND);
    add_event(2, EVENT_SPAWN, 3, 0, 0);
    add_event(2, EVENT_UNSEEN_WAIT, 0, 1000, 0); /* this is dropped, but not its link */
    add_event(1, EVENT_BLOCKED, 0, 50000, 0);
    add_transfer(1, EVENT_RECEIVE, object_at(A, OBJECT_CHANNEL), 0, 0);
    add_work(3, MILLISECOND);
    resolve_history();
    ck_assert_str_eq(statements_of(1), "spawn t2; wait wake2>1; ");
    ck_assert_str_eq(statements_of(2), "begin t2; spawn t3; post wake2>1; ");
}
END_TEST

void add_spins_tests(TCase *tests) {
    ADD_TEST(waiting_for_an_exec_is_a_dependency);
    ADD_TEST(a_spin_on_a_count_waits_for_every_change);
    ADD_LOOP(like_threads_that_spin_in_turn_are_a_doubt, 2);
    ADD_LOOP(work_that_ends_at_an_alarm_is_a_doubt, COUNT_OF(ALARMS));
    ADD_LOOP(work_that_ends_at_a_deadline_is_a_doubt, 2);
    ADD_LOOP(a_slow_write_on_a_busy_cpu_is_not_the_disks, 2);
    ADD_LOOP(a_deadline_for_housekeeping_is_no_doubt, 2);
    ADD_LOOP(reading_from_the_disk_is_a_doubt, 2);
    ADD_LOOP(a_task_follows_its_maker_and_what_it_depends_on, 2);
}
