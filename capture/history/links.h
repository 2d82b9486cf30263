/* Keeps the links between events, and finds events by their objects. */
#pragma once

#include "capture/history/history.h"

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

/* Drops the void and the needless ones, and sorts the rest for the functions below. */
void finish_links(History *history);

/* Whether a replay of the event may wait for another thread, other than for a lock. */
bool history_waits_at(const History *history, const Event *event);

/* The links that begin or end at an event, which are `*count` in a row. */
const Link *history_links_from(const History *history, const Event *cause, size_t *count);
const Link *history_links_to(const History *history, const Event *wait, size_t *count);
