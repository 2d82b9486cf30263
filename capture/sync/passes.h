/* The steps of history_resolve, and what they share. One that runs out of memory sets has_failed.
 *
 * Every link leads forwards in the recorded time, and a pool's items start in that order. So the
 * earliest event that a replay has yet to run can always run, and it cannot deadlock. */
#pragma once

#include "capture/sync/history.h"

#define PUSH_OR_FAIL(history, array, ...) ((history)->has_failed |= !ARRAY_PUSH(array, __VA_ARGS__))

#define FOR_EACH_THREAD(thread, history)                                                           \
    for (uint32_t thread = 1; (thread) < (history)->threads.count; (thread)++)

static inline HistoryThread *thread_at(const History *history, uint32_t thread) {
    return &history->threads.items[thread];
}

static inline SyncObject *object_of_event(const History *history, const Event *event) {
    return &history->objects.items[event->object];
}

static inline bool is_timer(const Event *event) {
    return event_is(event, EVENT_TIMEOUT) ||
           (event_blocks(event) && (event->flags & FLAG_ON_TIMER));
}

/* No replay takes less, in the unit of work. */
double history_least_time(const History *history);

/* An object, and the site at which it is taken if it is a lock. A server's requests all come from
 * one queue, and its connections from another. */
static inline uint64_t queue_key(const Event *take) {
    if (take->flags & FLAG_SERVES)
        return key_of_pair(0, take->type);
    return key_of_pair(take->object, take->type == EVENT_ACQUIRE ? take->detail : 0);
}

/* It comes from a client that is no part of the program. */
static inline bool is_request(const Event *event) {
    return event->type == EVENT_RECEIVE && (event->flags & FLAG_SERVES) &&
           !(event->flags & FLAG_AWAITS);
}

/* The events that are wanted and not dropped, by object and then by time. The caller frees them.
 * Most events are holds, so only those of a lock that is handed over are considered. */
Moments history_gather(History *history, bool (*is_wanted)(const History *, const Event *));

/* For gathering signals and broadcasts. */
bool is_signal(const History *history, const Event *event);

/* The end of the run of moments on the same object as `first`. */
Moment *end_of_object(const Moments *moments, Moment *first);

/* The first moment that is on a later object, or on this one after that time. */
Moment *first_moment_after(const Moments *moments, uint32_t object, uint64_t time);

/* A link is void once either of its events has been dropped. */
void history_link(History *history, Moment cause, Moment wait);

/* What ended a wait on a condition; or no event. */
Moment cause_of_wake(const History *history, const Event *wait_end);

void resolve_channels(History *history);
void resolve_dependencies(History *history);
void find_lent_semaphores(History *history);
void find_lock_users(History *history);
void find_pools(History *history);
void resolve_semaphores(History *history);
void find_busy_threads(History *history);
void resolve_idling(History *history);
void even_out_rounds(History *history);
void resolve_polling(History *history);
void finish_links(History *history);
void resolve_holds(History *history);
