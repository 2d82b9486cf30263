/* Identities, and who woke whom, on lists of events that are worked by hand. */
#include "capture/history/warnings.h"
#include "capture/names/skews.h"
#include "capture/patterns/resolve.h"
#include "tests/support/histories.h"
#include "tests/support/support.h"

static void hold_nested(uint32_t thread, uint32_t outer, uint32_t inner, int flags) {
    add_event(thread, EVENT_ACQUIRE, outer, 0, 0);
    add_event(thread, EVENT_ACQUIRE, inner, 0, flags);
    add_event(thread, EVENT_RELEASE, inner, 0, 0);
    add_event(thread, EVENT_RELEASE, outer, 0, 0);
}

START_TEST(an_identity_lasts_for_one_life) {
    begin_history(0);
    uint32_t first = object_at(A, OBJECT_MUTEX);
    ck_assert_uint_eq(object_at(A, OBJECT_MUTEX), first);
    for (uint32_t life = 1; life <= 300; life++)
        ck_assert_uint_eq(history_new_object(&history, A, OBJECT_MUTEX), first + life);
    ck_assert_uint_eq(object_at(A, OBJECT_SEMAPHORE), first + 301);
    ck_assert_uint_eq(statements_lock_address(&history, first), A);
    ck_assert_uint_ne(statements_lock_address(&history, first + 1),
                      statements_lock_address(&history, first + 257));
}
END_TEST

START_TEST(a_cache_line_is_an_object_apart_from_its_lock) {
    begin_history(0);
    uint32_t lock = object_at(A, OBJECT_MUTEX);
    uint32_t line = object_at(A, OBJECT_LINE);
    ck_assert_uint_ne(line, lock);
    ck_assert_uint_eq(object_at(A + 63, OBJECT_LINE), line);
    ck_assert_uint_ne(object_at(A + 64, OBJECT_LINE), line);
    ck_assert_uint_eq(object_at(A, OBJECT_MUTEX), lock);
    history_new_object(&history, A, OBJECT_MUTEX);
    ck_assert_uint_eq(object_at(A, OBJECT_LINE), line);
}
END_TEST

/* Thread 3 waits first, but thread 4 is the first to wake. Signal 1 finds nobody waiting. */
START_TEST(a_wait_depends_on_the_signal_that_ended_it) {
    begin_history(4);
    uint32_t condition = object_at(A, OBJECT_CONDITION);
    add_event(1, EVENT_SIGNAL, condition, 1, 0);
    add_event(3, EVENT_WAIT_BEGIN, condition, 2, 0);
    add_event(4, EVENT_WAIT_BEGIN, condition, 3, 0);
    add_event(1, EVENT_SIGNAL, condition, 4, 0);
    add_event(4, EVENT_WAIT_END, condition, 5, 0);
    add_event(2, EVENT_SIGNAL, condition, 6, 0);
    add_event(3, EVENT_WAIT_END, condition, 7, 0);
    add_event(3, EVENT_WAIT_BEGIN, condition, 8, 0);
    add_event(3, EVENT_WAIT_END, condition, 9, 0); /* spurious */
    resolve_history();
    ck_assert_str_eq(statements_of(1), "post wake1>4; ");
    ck_assert_str_eq(statements_of(2), "post wake2>3; ");
    ck_assert_str_eq(statements_of(3), "wait wake2>3; ");
    ck_assert_str_eq(statements_of(4), "wait wake1>4; ");
}
END_TEST

START_TEST(polling_is_dropped_but_a_last_timeout_is_a_sleep) {
    begin_history(2);
    uint32_t semaphore = object_at(A, OBJECT_SEMAPHORE);
    add_event(2, EVENT_TIMEOUT, semaphore, 70, 0);
    add_event(1, EVENT_POST, semaphore, 1, 0);
    add_event(2, EVENT_TAKE, semaphore, 2, 0);
    add_event(2, EVENT_TIMEOUT, semaphore, 90, 0);
    resolve_history();
    ck_assert_str_eq(statements_of(2), "wait semaphore1; sleep 90; ");
}
END_TEST

START_TEST(what_was_not_seen_is_not_waited_for) {
    begin_history(2);
    uint32_t semaphore = object_at(A, OBJECT_SEMAPHORE);
    uint32_t barrier = object_at(B, OBJECT_BARRIER);
    history.objects.items[barrier].barrier_size = 2;
    add_event(1, EVENT_SPAWN, 2, 0, 0);
    add_event(1, EVENT_BARRIER, barrier, 0, 0);
    add_event(1, EVENT_JOIN, 9, 0, 0);
    add_event(2, EVENT_TAKE, semaphore, 1, 0);
    add_event(2, EVENT_BARRIER, barrier, 0, 0);
    add_event(2, EVENT_BARRIER, barrier, 1, 0);
    resolve_history();
    ck_assert_str_eq(statements_of(1), "post semaphore1; spawn t2; barrier barrier2; ");
    ck_assert_str_eq(statements_of(2), "begin t2; wait semaphore1; barrier barrier2; ");
}
END_TEST

START_TEST(only_the_try_in_an_inverted_order_goes_without_waiting) {
    begin_history(2);
    uint32_t a = object_at(A, OBJECT_MUTEX);
    uint32_t b = object_at(B, OBJECT_MUTEX);
    hold_nested(1, a, b, 0);
    hold_nested(2, b, a, FLAG_TRIED);
    resolve_history();
    ck_assert_uint_eq(history.nowait_acquisitions, 1);
    ck_assert_uint_eq(flags_of(2, 1), FLAG_TRIED | FLAG_NOWAIT);

    Warnings warnings = {0};
    warnings_add_for_history(&warnings, &history, &(Machine){0}, 1);
    ck_assert_uint_eq(warnings.texts.count, 1);
    ASSERT_CONTAINS(warnings.texts.items[0], "Over 1% of the acquisitions");
    warnings_free(&warnings);
}
END_TEST

/* With _i, the history starts in the middle of the first thread's hold, and ends in another. */
START_TEST(a_lock_that_another_thread_releases_is_a_semaphore) {
    begin_history(2);
    uint32_t lock = object_at(A, OBJECT_MUTEX);
    add_event(1, EVENT_RELEASE, lock, 0, _i ? 0 : FLAG_FOREIGN);
    add_event(2, EVENT_ACQUIRE, lock, 0, 0);
    resolve_history();
    ck_assert_str_eq(statements_of(1), _i ? "" : "post semaphore1; post semaphore1; ");
    ck_assert_str_eq(statements_of(2), _i ? "" : "wait semaphore1; ");
    ck_assert_uint_eq(flags_of(2, 0), _i ? FLAG_NEVER_RELEASED : 0);
}
END_TEST

/* The first read takes one send and a half, the second the rest, and the third comes from outside.
 */
START_TEST(a_reader_waits_for_the_senders_of_its_bytes) {
    begin_history(3);
    add_transfer(1, EVENT_SEND, object_at(A, OBJECT_CHANNEL), 10, 0);
    add_transfer(2, EVENT_SEND, object_at(A, OBJECT_CHANNEL), 10, 0);
    add_event(3, EVENT_BLOCKED, 0, 500, 0);
    add_event(3, EVENT_READY, 0, 0, 0);
    add_transfer(3, EVENT_RECEIVE, object_at(A, OBJECT_CHANNEL), 15, 0);
    add_transfer(3, EVENT_RECEIVE, object_at(A, OBJECT_CHANNEL), 5, 0);
    add_event(3, EVENT_BLOCKED, 0, 700, 0);
    add_transfer(3, EVENT_RECEIVE, object_at(A, OBJECT_CHANNEL), 1, 0);
    resolve_history();
    ck_assert_str_eq(statements_of(1), "post wake1>3; ");
    ck_assert_str_eq(statements_of(2), "post wake2>3; ");
    ck_assert_str_eq(statements_of(3), "wait wake1>3; wait wake2>3; iowait 700; ");
}
END_TEST

/* Its one unit was held when the window opened, so the replay must not start with another. */
START_TEST(a_late_start_adds_no_unit_to_a_semaphore) {
    begin_history(2);
    history.starts_late = true;
    uint32_t turn = object_at(A, OBJECT_SEMAPHORE);
    history.objects.items[turn].first_units = 1;
    add_event(1, EVENT_POST, turn, 1, 0);
    add_event(2, EVENT_TAKE, turn, 2, 0);
    resolve_history();
    ck_assert_str_eq(statements_of(1), "post semaphore1; ");
}
END_TEST

START_TEST(a_send_counts_though_its_thread_never_returned) {
    begin_history(2);
    add_event(1, EVENT_SEND, object_at(A, OBJECT_CHANNEL), 0, 0);
    add_event(2, EVENT_BLOCKED, 0, 500, 0);
    add_transfer(2, EVENT_RECEIVE, object_at(A, OBJECT_CHANNEL), 8, 0);
    resolve_history();
    ck_assert_str_eq(statements_of(2), "wait wake1>2; ");
}
END_TEST

static SyncObject *add_shard(uint64_t address, uint64_t acquisitions) {
    uint32_t number = object_at(address, OBJECT_MUTEX);
    SyncObject *lock = &history.objects.items[number];
    lock->origin = 0;
    lock->user = SEVERAL_USERS;
    lock->acquisitions = acquisitions;
    return lock;
}

/* One routine makes two tables. The larger is seen in order, and the other as its keys come. */
START_TEST(a_hot_key_is_found_in_whatever_order_the_shards_were_seen) {
    static const uint64_t order[] = {5, 0, 3, 7, 1, 6, 2, 4};
    begin_history(2);
    for (uint64_t i = 0; i < 32; i++)
        add_shard(A + 64 * i, 5000);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        add_shard(0x8000 + 64 * order[i], order[i] == 3 ? 1000 : 100);
    ck_assert(find_skews(&history, (const char *[]){"shard"}));
    for (size_t i = 1; i < history.objects.count; i++) {
        const SyncObject *lock = &history.objects.items[i];
        ck_assert_double_eq_tol(lock->skew, lock->acquisitions == 1000 ? 0.9 : 0, 1e-9);
    }
}
END_TEST

/* Two counters are each read and written. Only a second that is static and close overlaps. */
START_TEST(a_static_line_is_fetched_beside_the_one_before) {
    begin_history(1);
    uint32_t lines[2] = {object_at(A, OBJECT_LINE), object_at(B, OBJECT_LINE)};
    history.objects.items[lines[0]].is_static = true;
    history.objects.items[lines[1]].is_static = _i != 1;
    for (size_t i = 0; i < 2; i++) {
        history_add_event(&history, 1, (Event){_i == 2 ? 50 : 2, lines[i], .type = EVENT_READ});
        history_add_event(&history, 1, (Event){1, lines[i], .type = EVENT_WRITE});
    }
    resolve_history();
    overlap_fetches(&history, 1);
    ck_assert_uint_eq(count_kept(1, EVENT_READ), _i == 0 ? 1 : 2);
    ck_assert_uint_eq(count_kept(1, EVENT_WRITE), 2);
}
END_TEST

void add_history_tests(TCase *tests) {
    ADD_LOOP(a_static_line_is_fetched_beside_the_one_before, 3);
    ADD_TEST(a_hot_key_is_found_in_whatever_order_the_shards_were_seen);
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
