/* What every back end shares, on lists of events that are worked by hand. */
#include <string.h>

#include "capture/sync/warnings.h"
#include "tests/support/support.h"

enum { A = 0x1000, B = 0x2000 }; /* addresses */

static History history;
static const char *written;

static void start(uint32_t threads) {
    history_init(&history);
    for (uint32_t thread = 1; thread <= threads; thread++)
        history_add_thread(&history, thread, format("t%u", thread));
}

static void add(uint32_t thread, EventType type, uint32_t object, uint32_t detail, int flags) {
    history_add_event(&history, thread,
                      (Event){.object = object, detail, (uint8_t)type, (uint16_t)flags});
}

static uint32_t object(uint64_t address, ObjectType type) {
    return history_object_at(&history, address, type);
}

static void collect(void *unused, Record record) {
    (void)unused;
    written = format("%s%s %s; ", written, STATEMENTS[record.type].keyword,
                     record.name ? record.name : format("%g", record.amount));
}

static const char *statements_of(uint32_t thread) {
    Statements out = {&history, TRACE_OF_LOCKS, .unit_ns = 1000, .put = collect};
    written = "";
    statements_begin_thread(&out, thread, thread == 1);
    const Event *event;
    FOR_EACH_EVENT (event, &history, thread)
        statements_put_event(&out, thread, event);
    return written;
}

static unsigned flags_of(uint32_t thread, size_t event) {
    return history.threads.items[thread].events.items[event].flags;
}

static void hold_nested(uint32_t thread, uint32_t outer, uint32_t inner, int flags) {
    add(thread, EVENT_ACQUIRE, outer, 0, 0);
    add(thread, EVENT_ACQUIRE, inner, 0, flags);
    add(thread, EVENT_RELEASE, inner, 0, 0);
    add(thread, EVENT_RELEASE, outer, 0, 0);
}

START_TEST(an_identity_lasts_for_one_life) {
    start(0);
    uint32_t first = object(A, OBJECT_MUTEX);
    ck_assert_uint_eq(object(A, OBJECT_MUTEX), first);
    for (uint32_t life = 1; life <= 300; life++)
        ck_assert_uint_eq(history_new_object(&history, A, OBJECT_MUTEX), first + life);
    history_end_object(&history, A, OBJECT_MUTEX);
    ck_assert_uint_eq(object(A, OBJECT_MUTEX), first + 301);
    ck_assert_uint_eq(object(A, OBJECT_SEMAPHORE), first + 302);
    ck_assert_uint_eq(statements_lock_address(&history, first), A);
    ck_assert_uint_ne(statements_lock_address(&history, first + 1),
                      statements_lock_address(&history, first + 257));
    history_free(&history);
}
END_TEST

START_TEST(a_cache_line_is_an_object_apart_from_its_lock) {
    start(0);
    uint32_t lock = object(A, OBJECT_MUTEX);
    uint32_t line = object(A, OBJECT_LINE);
    ck_assert_uint_ne(line, lock);
    ck_assert_uint_eq(object(A + 63, OBJECT_LINE), line);
    ck_assert_uint_ne(object(A + 64, OBJECT_LINE), line);
    ck_assert_uint_eq(object(A, OBJECT_MUTEX), lock);
    history_new_object(&history, A, OBJECT_MUTEX);
    ck_assert_uint_eq(object(A, OBJECT_LINE), line);
    history_free(&history);
}
END_TEST

/* Thread 3 waits first, but thread 4 is the first to wake. Signal 1 finds nobody waiting. */
START_TEST(a_wait_depends_on_the_signal_that_ended_it) {
    start(4);
    uint32_t condition = object(A, OBJECT_CONDITION);
    add(1, EVENT_SIGNAL, condition, 1, 0);
    add(3, EVENT_WAIT_BEGIN, condition, 2, 0);
    add(4, EVENT_WAIT_BEGIN, condition, 3, 0);
    add(1, EVENT_SIGNAL, condition, 4, 0);
    add(4, EVENT_WAIT_END, condition, 5, 0);
    add(2, EVENT_SIGNAL, condition, 6, 0);
    add(3, EVENT_WAIT_END, condition, 7, 0);
    add(3, EVENT_WAIT_BEGIN, condition, 8, 0);
    add(3, EVENT_WAIT_END, condition, 9, 0); /* spurious */
    ck_assert(history_resolve(&history));
    ck_assert_str_eq(statements_of(1), "post wake1>4; ");
    ck_assert_str_eq(statements_of(2), "post wake2>3; ");
    ck_assert_str_eq(statements_of(3), "wait wake2>3; ");
    ck_assert_str_eq(statements_of(4), "wait wake1>4; ");
    history_free(&history);
}
END_TEST

START_TEST(polling_is_dropped_but_a_last_timeout_is_a_sleep) {
    start(2);
    uint32_t semaphore = object(A, OBJECT_SEMAPHORE);
    add(2, EVENT_TIMEOUT, semaphore, 70, 0);
    add(1, EVENT_POST, semaphore, 1, 0);
    add(2, EVENT_TAKE, semaphore, 2, 0);
    add(2, EVENT_TIMEOUT, semaphore, 90, 0);
    ck_assert(history_resolve(&history));
    ck_assert_str_eq(statements_of(2), "wait semaphore1; sleep 90; ");
    history_free(&history);
}
END_TEST

START_TEST(what_was_not_seen_is_not_waited_for) {
    start(2);
    uint32_t semaphore = object(A, OBJECT_SEMAPHORE);
    uint32_t barrier = object(B, OBJECT_BARRIER);
    history.objects.items[barrier].count = 2;
    add(1, EVENT_SPAWN, 2, 0, 0);
    add(1, EVENT_BARRIER, barrier, 0, 0);
    add(1, EVENT_JOIN, 9, 0, 0);
    add(2, EVENT_TAKE, semaphore, 1, 0);
    add(2, EVENT_BARRIER, barrier, 0, 0);
    add(2, EVENT_BARRIER, barrier, 1, 0);
    ck_assert(history_resolve(&history));
    ck_assert_str_eq(statements_of(1), "post semaphore1; spawn t2; barrier barrier2; ");
    ck_assert_str_eq(statements_of(2), "begin t2; wait semaphore1; barrier barrier2; ");
    history_free(&history);
}
END_TEST

START_TEST(only_the_try_in_an_inverted_order_goes_without_waiting) {
    start(2);
    uint32_t a = object(A, OBJECT_MUTEX);
    uint32_t b = object(B, OBJECT_MUTEX);
    hold_nested(1, a, b, 0);
    hold_nested(2, b, a, FLAG_TRIED);
    ck_assert(history_resolve(&history));
    ck_assert_uint_eq(history.nowait_acquisitions, 1);
    ck_assert_uint_eq(flags_of(2, 1), FLAG_TRIED | FLAG_NOWAIT);

    Warnings warnings = {0};
    warnings_add_for_history(&warnings, &history, &(Machine){0}, 1);
    ck_assert_uint_eq(warnings.texts.count, 1);
    ASSERT_CONTAINS(warnings.texts.items[0], "Over 1% of the acquisitions");
    warnings_free(&warnings);
    history_free(&history);
}
END_TEST

/* With _i, the history starts in the middle of the first thread's hold, and ends in another. */
START_TEST(a_lock_that_another_thread_releases_is_a_semaphore) {
    start(2);

    uint32_t lock = object(A, OBJECT_MUTEX);
    add(1, EVENT_RELEASE, lock, 0, _i ? 0 : FLAG_FOREIGN);
    add(2, EVENT_ACQUIRE, lock, 0, 0);
    ck_assert(history_resolve(&history));
    ck_assert_str_eq(statements_of(1), _i ? "" : "post semaphore1; post semaphore1; ");
    ck_assert_str_eq(statements_of(2), _i ? "" : "wait semaphore1; ");
    ck_assert_uint_eq(flags_of(2, 0), _i ? FLAG_NEVER_RELEASED : 0);
    history_free(&history);
}
END_TEST

static void transfer(uint32_t thread, EventType type, uint32_t serial, uint32_t bytes) {
    add(thread, type, object(A, OBJECT_CHANNEL), serial, 0);
    add(thread, EVENT_BYTES, 0, bytes, 0);
}

/* The first read takes one send and a half, the second the rest, and the third comes from outside.
 */
START_TEST(a_reader_waits_for_the_senders_of_its_bytes) {
    start(3);
    transfer(1, EVENT_SEND, 1, 10);
    transfer(2, EVENT_SEND, 2, 10);
    add(3, EVENT_BLOCKED, 0, 500, 0);
    add(3, EVENT_READY, 0, 0, 0);
    transfer(3, EVENT_RECEIVE, 3, 15);
    transfer(3, EVENT_RECEIVE, 4, 5);
    add(3, EVENT_BLOCKED, 0, 700, 0);
    transfer(3, EVENT_RECEIVE, 5, 1);
    ck_assert(history_resolve(&history));
    ck_assert_str_eq(statements_of(1), "post wake1>3; ");
    ck_assert_str_eq(statements_of(2), "post wake2>3; ");
    ck_assert_str_eq(statements_of(3), "wait wake1>3; wait wake2>3; iowait 700; ");
    history_free(&history);
}
END_TEST

/* Its one unit was held when the window opened, so the replay must not start with another. */
START_TEST(a_late_start_adds_no_unit_to_a_semaphore) {
    start(2);
    history.starts_late = true;
    uint32_t turn = object(A, OBJECT_SEMAPHORE);
    history.objects.items[turn].count = 1;
    add(1, EVENT_POST, turn, 1, 0);
    add(2, EVENT_TAKE, turn, 2, 0);
    ck_assert(history_resolve(&history));
    ck_assert_str_eq(statements_of(1), "post semaphore1; ");
    history_free(&history);
}
END_TEST

START_TEST(a_send_counts_though_its_thread_never_returned) {
    start(2);
    add(1, EVENT_SEND, object(A, OBJECT_CHANNEL), 1, 0);
    add(2, EVENT_BLOCKED, 0, 500, 0);
    transfer(2, EVENT_RECEIVE, 2, 8);
    ck_assert(history_resolve(&history));
    ck_assert_str_eq(statements_of(2), "wait wake1>2; ");
    history_free(&history);
}
END_TEST

enum { TAKING = 1, OFFERING, OTHER_SITE };

static void fall_asleep(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site) {
    add(thread, EVENT_ACQUIRE, mutex, site, 0);
    add(thread, EVENT_RELEASE, mutex, 0, 0);
    add(thread, EVENT_WAIT_BEGIN, condition, 0, 0);
}

static void wake_up(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site) {
    add(thread, EVENT_WAIT_END, condition, 0, 0);
    add(thread, EVENT_ACQUIRE, mutex, site, 0);
    add(thread, EVENT_RELEASE, mutex, 0, 0);
}

/* With the condition 0, it signals nothing. */
static void pass_through(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site) {
    add(thread, EVENT_ACQUIRE, mutex, site, 0);
    if (condition)
        add(thread, EVENT_SIGNAL, condition, 0, 0);
    add(thread, EVENT_RELEASE, mutex, 0, 0);
}

/* Thread 1 gives a pool eight items, and waits for each result. Thread 2 runs them all. */
static size_t waits_for_results(bool is_refused) {
    start(4);
    history.unit_ns = 1;
    uint32_t queue = object(A, OBJECT_MUTEX);
    uint32_t has_item = object(A + 8, OBJECT_CONDITION);
    uint32_t result = object(B, OBJECT_MUTEX);
    uint32_t is_done = object(B + 8, OBJECT_CONDITION);
    for (uint32_t worker = 2; worker <= 4; worker++) {
        history.threads.items[worker].routine = 1;
        fall_asleep(worker, queue, has_item, TAKING);
    }
    for (int item = 0; item < 8; item++) {
        pass_through(1, queue, has_item, OFFERING);
        if (is_refused)
            pass_through(1, queue, 0, OFFERING);
        fall_asleep(1, result, is_done, OTHER_SITE);
        wake_up(2, queue, has_item, TAKING);
        history_add_event(&history, 2, (Event){.work = 1000, .type = EVENT_WORK});
        pass_through(2, result, is_done, OTHER_SITE + 1);
        fall_asleep(2, queue, has_item, TAKING);
        wake_up(1, result, is_done, OTHER_SITE);
    }
    add(1, EVENT_BROADCAST, has_item, 0, 0);
    for (uint32_t worker = 2; worker <= 4; worker++)
        wake_up(worker, queue, has_item, TAKING);
    ck_assert(history_resolve(&history));
    size_t waits = 0;
    for (size_t i = 0; i < history.links.count; i++)
        waits += history.links.items[i].wait.thread == 1;
    ck_assert_uint_eq(history.refusal_site, is_refused ? OFFERING : 0);
    history_free(&history);
    return waits;
}

START_TEST(waits_that_follow_a_refusal_by_an_idle_pool_are_dropped) {
    ck_assert_uint_eq(waits_for_results(false), 8);
    ck_assert_uint_eq(waits_for_results(true), 1);
}
END_TEST

void add_sync_tests(TCase *tests) {
    ADD_TEST(waits_that_follow_a_refusal_by_an_idle_pool_are_dropped);
    ADD_TEST(a_send_counts_though_its_thread_never_returned);
    ADD_TEST(a_late_start_adds_no_unit_to_a_semaphore);
    ADD_TEST(a_reader_waits_for_the_senders_of_its_bytes);
    ADD_TEST(an_identity_lasts_for_one_life);
    ADD_TEST(a_cache_line_is_an_object_apart_from_its_lock);
    ADD_TEST(a_wait_depends_on_the_signal_that_ended_it);
    ADD_TEST(polling_is_dropped_but_a_last_timeout_is_a_sleep);
    ADD_TEST(what_was_not_seen_is_not_waited_for);
    ADD_TEST(only_the_try_in_an_inverted_order_goes_without_waiting);
    ADD_LOOP(a_lock_that_another_thread_releases_is_a_semaphore, 2);
}
