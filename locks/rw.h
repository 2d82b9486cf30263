/* Who may enter a reader-writer lock, under the `prefer` option:
 *
 *   readers  a reader waits only for a writer that holds the lock, so writers can starve
 *   writers  a reader also waits for every writer that wants it, so readers can starve
 *   neither  arrival order, with neighbouring readers let in together
 *
 * Under the first two, a waiter that is roused tries again, and a newcomer may beat it. */
#pragma once

#include "locks/lock.h"

/* Takes the lock, or joins the queue and returns false. */
bool rw_enter(Lock *lock, Contender *self);

/* Whether a contender that was roused has been given the lock, or must try again. */
static inline bool rw_hands_over(const Lock *lock) {
    return lock->spec->prefer == PREFER_NEITHER;
}

/* Leaves the lock. If that frees it, moves those whose turn it is from its queue to `next`. If
 * they spin, several writers try at once, and beside the readers. */
void rw_leave(Lock *lock, const Contender *self, bool waiters_spin, WaitQueue *next);
