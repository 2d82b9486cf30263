/* What programs build from their locks and waits, and the doubts that this raises, on lists of
 * events that are worked by hand. Most tests also have, with _i, a near miss. */
#include "capture/history/thinning.h"
#include "tests/support/histories.h"
#include "tests/support/support.h"

enum { TAKING = 1, OFFERING, OTHER_SITE };

static SyncObject *object_numbered(uint32_t number) {
    return &history.objects.items[number];
}

/* Each thread sets the flag, works, and clears it. In the miss, one sets it while it is set. */
START_TEST(a_flag_under_a_mutex_is_a_lock) {
    begin_history(2);
    uint32_t mutex = object_at(A, OBJECT_MUTEX);
    uint32_t is_clear = object_at(B, OBJECT_CONDITION);
    for (int round = 0; round < 3; round++) {
        pass_through(1, mutex, 0, TAKING);
        fall_asleep(2, mutex, is_clear, TAKING);
        add_work(1, 1000);
        pass_through(1, mutex, is_clear, OFFERING);
        wake_up(2, mutex, is_clear, TAKING);
        if (_i)
            pass_through(1, mutex, 0, TAKING);
        add_work(2, 500);
        pass_through(2, mutex, is_clear, OFFERING);
    }
    resolve_history();
    ck_assert_int_eq(object_numbered(mutex)->is_flag_lock, !_i);
    ck_assert_uint_eq(object_numbered(mutex)->held_work, _i ? 0 : 3 * 1500);
    ck_assert_uint_eq(count_kept(2, EVENT_ACQUIRE), _i ? 9 : 3);
}
END_TEST

/* The first thread's takes are its start-up. In the miss it takes turns with only one other. */
START_TEST(a_lock_made_from_a_flag_is_doubted_by_its_hand_overs) {
    begin_history(3);
    uint32_t mutex = object_at(A, OBJECT_MUTEX);
    uint32_t is_clear = object_at(B, OBJECT_CONDITION);
    for (uint32_t round = 0; round < 4; round++) {
        uint32_t waiter = _i ? 2 : 2 + round % 2;
        pass_through(1, mutex, 0, TAKING);
        fall_asleep(waiter, mutex, is_clear, TAKING);
        add_work(1, 100000);
        pass_through(1, mutex, is_clear, OFFERING);
        wake_up(waiter, mutex, is_clear, TAKING);
        add_work(waiter, 100000);
        pass_through(waiter, mutex, is_clear, OFFERING);
    }
    resolve_history();
    ck_assert_double_eq_tol(doubt_raised(DOUBT_HAND_OVERS).size, _i ? 0 : 4 * 20.0 / 800, 0.001);
}
END_TEST

/* Two threads have a unit each, and the third waits for one. */
START_TEST(a_count_under_a_mutex_is_a_semaphore) {
    begin_history(3);
    uint32_t mutex = object_at(A, OBJECT_MUTEX);
    uint32_t has_unit = object_at(B, OBJECT_CONDITION);
    for (int round = 0; round < 3; round++) {
        pass_through(1, mutex, 0, TAKING);
        pass_through(2, mutex, 0, TAKING);
        fall_asleep(3, mutex, has_unit, TAKING);
        pass_through(1, mutex, has_unit, OFFERING);
        wake_up(3, mutex, has_unit, TAKING);
        pass_through(2, mutex, has_unit, OFFERING);
        pass_through(3, mutex, has_unit, OFFERING);
    }
    resolve_history();
    ck_assert_uint_eq(object_numbered(mutex)->first_value, 2);
    const char *loan = "wait semaphore1; post semaphore1; ";
    ck_assert_str_eq(statements_of(3), format("%s%s%s", loan, loan, loan));
}
END_TEST

/* In the miss, it has two units. */
START_TEST(a_semaphore_that_lends_one_unit_is_a_lock) {
    begin_history(2);
    uint32_t semaphore = object_at(A, OBJECT_SEMAPHORE);
    object_numbered(semaphore)->origin = 1;
    object_numbered(semaphore)->first_units = _i ? 2 : 1;
    for (uint32_t turn = 0; turn < 4; turn++) {
        add_event(1 + turn % 2, EVENT_TAKE, semaphore, 0, 0);
        add_event(1 + turn % 2, EVENT_POST, semaphore, 0, 0);
    }
    resolve_history();
    ck_assert_int_eq(object_numbered(semaphore)->type, _i ? OBJECT_SEMAPHORE : OBJECT_MUTEX);
    ck_assert_uint_eq(count_kept(1, EVENT_ACQUIRE), _i ? 0 : 2);
}
END_TEST

START_TEST(the_last_at_a_barrier_waits_for_the_others) {
    begin_history(3);
    uint32_t mutex = object_at(A, OBJECT_MUTEX);
    uint32_t is_open = object_at(B, OBJECT_CONDITION);
    fall_asleep(1, mutex, is_open, TAKING);
    fall_asleep(2, mutex, is_open, TAKING);
    add_event(3, EVENT_ACQUIRE, mutex, TAKING, 0);
    add_event(3, EVENT_BROADCAST, is_open, 0, 0);
    add_event(3, EVENT_RELEASE, mutex, 0, 0);
    wake_up(1, mutex, is_open, TAKING);
    wake_up(2, mutex, is_open, TAKING);
    resolve_history();
    ck_assert_str_eq(statements_of(1), "post wake1>3; wait wake3>1; ");
    ck_assert_str_eq(statements_of(3), "wait wake1>3; wait wake2>3; post wake3>1; post wake3>2; ");
}
END_TEST

START_TEST(the_end_of_a_countdown_waits_for_all_who_counted) {
    begin_history(4);
    uint32_t mutex = object_at(A, OBJECT_MUTEX);
    uint32_t is_zero = object_at(B, OBJECT_CONDITION);
    fall_asleep(1, mutex, is_zero, TAKING);
    for (uint32_t thread = 2; thread <= 4; thread++)
        pass_through(thread, mutex, thread == 4 ? is_zero : 0, OFFERING);
    wake_up(1, mutex, is_zero, TAKING);
    resolve_history();
    ck_assert_str_eq(statements_of(4), "wait wake2>4; wait wake3>4; post wake4>1; ");
}
END_TEST

static void take_items(uint32_t thread, int count) {
    for (int item = 0; item < count; item++) {
        pass_through(thread, object_at(A, OBJECT_MUTEX), 0, TAKING);
        add_work(thread, 1000);
    }
}

static const struct {
    int first_items, second_items;
    bool first_leaves_early, is_pool;
} SHARES[] = {{2, 8, false, true}, {5, 5, false, false}, {2, 8, true, false}};

/* Each thread's last look at the queue finds nothing. */
START_TEST(unequal_takers_that_stay_to_the_end_are_a_pool) {
    begin_history(2);
    make_alike(1);
    uint32_t queue = object_at(A, OBJECT_MUTEX);
    take_items(1, SHARES[_i].first_items);
    if (SHARES[_i].first_leaves_early)
        pass_through(1, queue, 0, TAKING);
    take_items(2, SHARES[_i].second_items);
    pass_through(2, queue, 0, TAKING);
    if (!SHARES[_i].first_leaves_early)
        pass_through(1, queue, 0, TAKING);
    resolve_history();
    ck_assert_str_eq(statements_of(1),
                     SHARES[_i].is_pool ? "item pool1; item pool1; item pool1; " : "");
}
END_TEST

/* The taker sleeps only for the first of three items. */
START_TEST(a_take_that_did_not_wait_still_needs_its_push) {
    begin_history(2);
    uint32_t queue = object_at(A, OBJECT_MUTEX);
    uint32_t has_item = object_at(B, OBJECT_CONDITION);
    fall_asleep(2, queue, has_item, TAKING);
    for (int item = 0; item < 3; item++)
        pass_through(1, queue, has_item, OFFERING);
    wake_up(2, queue, has_item, TAKING);
    pass_through(2, queue, 0, TAKING);
    pass_through(2, queue, 0, TAKING);
    resolve_history();
    ck_assert_uint_eq(count_links(1, 2), 3);
}
END_TEST

/* Thread 1 gives a pool eight items, and waits for each result. Thread 2 runs them all. */
static size_t waits_for_results(bool is_refused) {
    begin_history(4);
    uint32_t queue = object_at(A, OBJECT_MUTEX);
    uint32_t has_item = object_at(A + 8, OBJECT_CONDITION);
    uint32_t result = object_at(B, OBJECT_MUTEX);
    uint32_t is_done = object_at(B + 8, OBJECT_CONDITION);
    make_alike(2);
    for (uint32_t worker = 2; worker <= 4; worker++)
        fall_asleep(worker, queue, has_item, TAKING);
    for (int item = 0; item < 8; item++) {
        pass_through(1, queue, has_item, OFFERING);
        if (is_refused)
            pass_through(1, queue, 0, OFFERING);
        fall_asleep(1, result, is_done, OTHER_SITE);
        wake_up(2, queue, has_item, TAKING);
        add_work(2, 1000);
        pass_through(2, result, is_done, OTHER_SITE + 1);
        fall_asleep(2, queue, has_item, TAKING);
        wake_up(1, result, is_done, OTHER_SITE);
    }
    add_event(1, EVENT_BROADCAST, has_item, 0, 0);
    for (uint32_t worker = 2; worker <= 4; worker++)
        wake_up(worker, queue, has_item, TAKING);
    resolve_history();
    ck_assert_uint_eq(doubt_raised(DOUBT_REFUSALS).site, is_refused ? OFFERING : 0);
    return count_links(2, 1);
}

START_TEST(waits_that_follow_a_refusal_by_an_idle_pool_are_dropped) {
    ck_assert_uint_eq(waits_for_results(false), 8);
    ck_assert_uint_eq(waits_for_results(true), 1);
}
END_TEST

/* In the miss there are too few requests to tell. */
START_TEST(a_server_does_not_wait_for_its_clients) {
    begin_history(1);
    uint32_t connection = object_at(A, OBJECT_CHANNEL);
    size_t requests = _i ? 9 : 10;
    for (size_t request = 0; request < requests; request++) {
        add_event(1, EVENT_BLOCKED, 0, 500, 0);
        add_transfer(1, EVENT_RECEIVE, connection, 10, FLAG_SERVES);
        add_event(1, EVENT_BLOCKED, 0, 70, FLAG_ON_DISK);
        add_transfer(1, EVENT_SEND, object_at(B, OBJECT_CHANNEL), 10, FLAG_SERVES | FLAG_ANSWERS);
    }
    resolve_history();
    ck_assert_int_eq(history.is_server, !_i);
    ck_assert_uint_eq(count_kept(1, EVENT_BLOCKED), _i ? 2 * requests : requests);
    ck_assert_uint_eq(count_kept(1, EVENT_COMMIT), _i ? 0 : requests);
}
END_TEST

/* Thread 1 sleeps ten times for 10 ms, while thread 2 works for so many of those. */
static void sleep_beside_work(int busy_sleeps) {
    begin_history(3);
    add_event(1, EVENT_SPAWN, 2, 0, 0);
    for (int sleep = 0; sleep < 10; sleep++) {
        add_event(1, EVENT_TIMEOUT, 0, 10000, 0);
        if (sleep < busy_sleeps)
            add_work(2, 10 * MILLISECOND);
        else
            history.last_time += UINT64_C(10) * MILLISECOND;
    }
    add_work(1, 1000);
}

START_TEST(sleeps_that_only_last_as_long_as_the_work_are_dropped) {
    sleep_beside_work(_i ? 4 : 10);
    resolve_history();
    ck_assert_uint_eq(count_kept(1, EVENT_TIMEOUT), _i ? 10 : 0);
    ck_assert_uint_eq(history.doubts.count, 0);
}
END_TEST

/* It goes on to start another thread. In the miss the CPU was mostly idle. */
START_TEST(sleeps_that_lead_to_more_work_are_a_doubt) {
    sleep_beside_work(_i ? 1 : 10);
    add_event(1, EVENT_SPAWN, 3, 0, 0);
    add_work(3, 50 * MILLISECOND / (1 + 9 * (uint32_t)_i));
    resolve_history();
    ck_assert_uint_eq(count_kept(1, EVENT_TIMEOUT), _i ? 10 : 0);
    ck_assert_double_eq_tol(doubt_raised(DOUBT_POLLING).size, _i ? 0 : 100.0 / 150, 0.01);
}
END_TEST

/* Other programs leave it a tenth of the CPU. In the misses, the worker sleeps for the rest,
 * and tells of that after it or before. */
START_TEST(a_crowded_host_does_not_hide_polling) {
    begin_history(3);
    add_event(1, EVENT_SPAWN, 2, 0, 0);
    for (int look = 0; look < 10; look++) {
        if (_i == 2)
            add_event(2, EVENT_BLOCKED, 0, 9000, 0);
        history.last_time += 9 * (uint64_t)MILLISECOND;
        if (_i == 1)
            add_event(2, EVENT_BLOCKED, 0, 9000, 0);
        add_work(2, MILLISECOND);
        add_event(1, EVENT_TIMEOUT, 0, 10000, 0);
    }
    add_event(1, EVENT_SPAWN, 3, 0, 0);
    add_work(3, 5 * MILLISECOND);
    resolve_history();
    ck_assert_int_eq(doubt_raised(DOUBT_POLLING).size > 0.9, !_i);
}
END_TEST

/* One thread does all of each round. In the miss it is always the same one. */
START_TEST(rounds_that_fall_to_any_one_thread_are_evened_out) {
    begin_history(3);
    make_alike(1);
    uint32_t barrier = object_at(A, OBJECT_BARRIER);
    object_numbered(barrier)->barrier_size = 3;
    for (uint32_t round = 0; round < 6; round++) {
        add_work(_i ? 1 : 1 + round % 3, 3 * MILLISECOND);
        for (uint32_t thread = 1; thread <= 3; thread++)
            add_event(thread, EVENT_BARRIER, barrier, round, 0);
    }
    resolve_history();
    ck_assert_uint_eq(thread_at(&history, 2)->events.items[0].work, _i ? 0 : MILLISECOND);
    ck_assert_int_eq(doubt_raised(DOUBT_UNEVEN_ROUNDS).size > 0.5, !_i);
}
END_TEST

/* They take turns on the CPU. In the miss, the third goes on alone after the others have ended. */
START_TEST(like_threads_that_end_at_once_shared_one_store_of_work) {
    begin_history(3);
    make_alike(1);
    add_work(1, 20 * MILLISECOND);
    add_work(2, 10 * MILLISECOND);
    add_work(3, 10 * MILLISECOND);
    add_work(3, _i ? 0 : 50 * MILLISECOND);
    for (uint32_t thread = 1; thread <= 3; thread++)
        add_event(thread, EVENT_WORK, 0, 0, 0);
    add_work(3, _i ? 50 * MILLISECOND : 0);
    resolve_history();
    ASSERT_NEAR(thread_at(&history, 2)->events.items[0].work, (_i ? 10 : 30) * MILLISECOND, 0.001);
}
END_TEST

/* Each has a semaphore of its own. In the miss, only its neighbour posts that, as in a pipeline. */
START_TEST(like_threads_that_all_wake_each_other_are_a_doubt) {
    enum { THREADS = 5 };
    begin_history(THREADS);
    make_alike(1);
    uint32_t thread = 0;
    for (uint32_t turn = 0; turn < 4 * THREADS; turn++) {
        uint32_t next = (thread + (_i ? 1 : 1 + turn / THREADS)) % THREADS;
        uint32_t semaphore = object_at(A + 32 * next, OBJECT_SEMAPHORE);
        add_work(1 + thread, MILLISECOND);
        add_event(1 + thread, EVENT_POST, semaphore, 0, 0);
        add_event(1 + next, EVENT_TAKE, semaphore, 0, 0);
        thread = next;
    }
    resolve_history();
    ck_assert_double_eq_tol(doubt_raised(DOUBT_PEER_WAITS).size, _i ? 0 : 0.8, 0.05);
    ck_assert_uint_eq(count_kept(2, EVENT_TAKE), _i ? 4 : 0);
}
END_TEST

/* Whoever slept on it later wakes it. In the miss, one always wakes and the other always sleeps. */
START_TEST(a_futex_that_is_a_lock_is_a_doubt) {
    begin_history(2);
    uint32_t futex = object_at(A, OBJECT_FUTEX);
    object_numbered(futex)->futex_site = OTHER_SITE;
    for (uint32_t turn = 0; turn < 4; turn++) {
        uint32_t waker = _i ? 1 : 1 + turn % 2;
        add_event(3 - waker, EVENT_WAIT_BEGIN, futex, 0, 0);
        add_work(waker, MILLISECOND);
        add_event(waker, EVENT_SIGNAL, futex, 0, 0);
        add_event(3 - waker, EVENT_WAIT_END, futex, 0, 0);
    }
    resolve_history();
    ck_assert_uint_eq(count_links(1, 2), _i ? 4 : 0);
    ck_assert_uint_eq(doubt_raised(DOUBT_UNSEEN_WAITS).site, _i ? 0 : OTHER_SITE);
}
END_TEST

/* In the miss it waits for each worker in turn, without polling. */
START_TEST(giving_work_to_whoever_answers_first_is_a_doubt) {
    begin_history(4);
    for (uint32_t turn = 0; turn < 18; turn++) {
        uint32_t worker = 2 + turn % 3;
        uint32_t answers = object_at(A + 8 * worker, OBJECT_CHANNEL);
        uint32_t jobs = object_at(B + 8 * worker, OBJECT_CHANNEL);
        add_work(worker, MILLISECOND);
        add_transfer(worker, EVENT_SEND, answers, 1, 0);
        add_event(1, _i ? EVENT_WORK : EVENT_READY, 0, 0, 0);
        add_transfer(1, EVENT_RECEIVE, answers, 1, 0);
        add_transfer(1, EVENT_SEND, jobs, 1, 0);
        add_transfer(worker, EVENT_RECEIVE, jobs, 1, 0);
    }
    resolve_history();
    ck_assert_double_eq(doubt_raised(DOUBT_DISPATCHER).size, !_i);
}
END_TEST

/* In the miss the cause is known: a disk. */
START_TEST(blocking_while_another_thread_works_is_a_doubt) {
    begin_history(2);
    for (uint32_t turn = 0; turn < 4; turn++) {
        add_event(2 - turn % 2, EVENT_BLOCKED, 0, 1000, _i ? FLAG_ON_DISK : 0);
        add_work(1 + turn % 2, MILLISECOND);
    }
    resolve_history();
    ck_assert_str_eq(statements_of(1), _i ? "iowait 1000; iowait 1000; " : "");
    ck_assert_int_eq(doubt_raised(DOUBT_UNSEEN_SLEEPS).size > 0.25, !_i);
}
END_TEST

/* Four threads take strict turns, so all their work is serial. Each is preempted by the one that it
 * wakes, and so sleeps for only two turns of the three. In the second case they spin instead. */
START_TEST(threads_that_sleep_through_each_others_turns_may_be_wholly_serial) {
    begin_history(4);
    for (uint32_t turn = 0; turn < 200; turn++) {
        add_event(1 + turn % 4, _i ? EVENT_UNSEEN_WAIT : EVENT_BLOCKED, 0, 2000,
                  _i ? FLAG_SPUN : 0);
        add_work(1 + turn % 4, MILLISECOND);
    }
    resolve_history();
    ck_assert_double_eq_tol(doubt_raised(_i ? DOUBT_UNSEEN_WAITS : DOUBT_UNSEEN_SLEEPS).size, 1,
                            0.05);
}
END_TEST

/* Thread 1 holds a lock while it joins thread 2, which needs it too. In the miss that is brief. */
START_TEST(a_long_hold_that_cannot_wait_is_a_doubt) {
    begin_history(2);
    uint32_t lock = object_at(A, OBJECT_MUTEX);
    pass_through(2, lock, 0, TAKING);
    add_work(2, MILLISECOND);
    add_event(1, EVENT_ACQUIRE, lock, TAKING, 0);
    add_work(1, _i ? 1000 : MILLISECOND);
    add_event(1, EVENT_JOIN, 2, 0, 0);
    add_event(1, EVENT_RELEASE, lock, 0, 0);
    resolve_history();
    ck_assert_uint_eq(flags_of(1, 0), FLAG_NOWAIT);
    ck_assert_double_eq_tol(doubt_raised(DOUBT_FREE_HOLDS).size, _i ? 0.001 : 0.5, 0.001);
}
END_TEST

START_TEST(a_sample_loses_the_holds_that_have_none_of_its_work) {
    begin_history(2);
    uint32_t lock = object_at(A, OBJECT_MUTEX);
    for (uint32_t thread = 1; thread <= 2; thread++) {
        pass_through(thread, lock, 0, TAKING);
        add_event(thread, EVENT_ACQUIRE, lock, TAKING, 0);
        add_work(thread, 100);
        add_event(thread, EVENT_RELEASE, lock, 0, 0);
    }
    resolve_history();
    thin_sample(&history);
    ck_assert_uint_eq(count_kept(1, EVENT_ACQUIRE), 1);
    ck_assert_uint_eq(history.acquisitions, 2);
}
END_TEST

void add_patterns_tests(TCase *tests) {
    ADD_LOOP(a_flag_under_a_mutex_is_a_lock, 2);
    ADD_TEST(a_count_under_a_mutex_is_a_semaphore);
    ADD_LOOP(a_semaphore_that_lends_one_unit_is_a_lock, 2);
    ADD_TEST(the_last_at_a_barrier_waits_for_the_others);
    ADD_TEST(the_end_of_a_countdown_waits_for_all_who_counted);
    ADD_LOOP(unequal_takers_that_stay_to_the_end_are_a_pool, COUNT_OF(SHARES));
    ADD_TEST(a_take_that_did_not_wait_still_needs_its_push);
    ADD_TEST(waits_that_follow_a_refusal_by_an_idle_pool_are_dropped);
    ADD_LOOP(a_server_does_not_wait_for_its_clients, 2);
    ADD_LOOP(sleeps_that_only_last_as_long_as_the_work_are_dropped, 2);
    ADD_LOOP(a_crowded_host_does_not_hide_polling, 3);
    ADD_LOOP(sleeps_that_lead_to_more_work_are_a_doubt, 2);
    ADD_LOOP(like_threads_that_end_at_once_shared_one_store_of_work, 2);
    ADD_LOOP(a_lock_made_from_a_flag_is_doubted_by_its_hand_overs, 2);
    ADD_LOOP(rounds_that_fall_to_any_one_thread_are_evened_out, 2);
    ADD_LOOP(like_threads_that_all_wake_each_other_are_a_doubt, 2);
    ADD_LOOP(a_futex_that_is_a_lock_is_a_doubt, 2);
    ADD_LOOP(giving_work_to_whoever_answers_first_is_a_doubt, 2);
    ADD_LOOP(blocking_while_another_thread_works_is_a_doubt, 2);
    ADD_LOOP(threads_that_sleep_through_each_others_turns_may_be_wholly_serial, 2);
    ADD_LOOP(a_long_hold_that_cannot_wait_is_a_doubt, 2);
    ADD_TEST(a_sample_loses_the_holds_that_have_none_of_its_work);
}
