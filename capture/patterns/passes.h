/* The steps of history_resolve, and what they share. One that runs out of memory sets has_failed.
 *
 * Every link leads forwards in the recorded time, and a pool's items start in that order. So the
 * earliest event that a replay has yet to run can always run, and it cannot deadlock. */
#pragma once

#include "capture/history/links.h"

static inline bool is_timer(const Event *event) {
    return event_is(event, EVENT_TIMEOUT) ||
           (event_blocks(event) && (event->flags & FLAG_ON_TIMER));
}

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

/* What ended a wait on a condition; or no event. */
Moment cause_of_wake(const History *history, const Event *wait_end);

/* In a replay another thread may come last, so the one that opens a barrier waits for the rest. */
void link_arrival(History *history, Moment wake, Moment opening);

/* Whether some thread was running, or waiting for the CPU, for over half of the run. */
bool mostly_had_work(History *history);

void resolve_teams(History *history);
void resolve_channels(History *history);
void resolve_dependencies(History *history);
void resolve_spins(History *history);
void find_lent_semaphores(History *history);
void find_lock_users(History *history);
void free_nested_tries(History *history);
void find_pools(History *history);
void resolve_semaphores(History *history);
void find_busy_threads(History *history);
void resolve_server(History *history);
void link_wakes_in_step(History *history);
void drop_idle_timeouts(History *history);
void resolve_idling(History *history);
void even_out_rounds(History *history);
void resolve_polling(History *history);
void resolve_holds(History *history);
void resolve_deadlines(History *history);
void doubt_the_unexplained(History *history);
