#include "locks/rw.h"

/* `word` counts the writers that have had to wait, and do not have the lock yet. */

static void admit(Lock *lock, Contender *contender) {
    if (contender->is_reader) {
        lock->readers++;
        return;
    }
    lock->owner = contender;
    lock->word -= contender->has_contended;
}

static bool may_enter(const Lock *lock, const Contender *self) {
    if (lock->owner || (rw_hands_over(lock) && lock->queue.first))
        return false;
    if (!self->is_reader)
        return lock->readers == 0;
    return lock->spec->prefer != PREFER_WRITERS || lock->word == 0;
}

bool rw_enter(Lock *lock, Contender *self) {
    if (may_enter(lock, self)) {
        admit(lock, self);
        return true;
    }
    lock->word += !self->is_reader && !self->has_contended;
    lock_wait_in(&lock->queue, self);
    return false;
}

static void admit_in_order(Lock *lock, WaitQueue *next) {
    while (lock->queue.first && !lock->owner && (lock->queue.first->is_reader || !lock->readers)) {
        Contender *first = wait_queue_pop(&lock->queue);
        admit(lock, first);
        wait_queue_push(next, first);
    }
}

/* Moves all the readers, or else the first writer or all of them. */
static void move_waiters(Lock *lock, bool readers, bool all_writers, WaitQueue *next) {
    for (Contender **link = &lock->queue.first; *link;) {
        if ((*link)->is_reader != readers) {
            link = &(*link)->next;
            continue;
        }
        wait_queue_push(next, wait_queue_unlink(&lock->queue, link));
        if (!readers && !all_writers)
            return;
    }
}

void rw_leave(Lock *lock, const Contender *self, bool all_retry, WaitQueue *next) {
    wait_queue_init(next);
    if (self->is_reader && --lock->readers > 0)
        return;
    lock->owner = NULL;
    if (rw_hands_over(lock)) {
        admit_in_order(lock, next);
        return;
    }
    bool readers_first = lock->spec->prefer == PREFER_READERS || lock->word == 0;
    move_waiters(lock, readers_first, all_retry, next);
    if (lock->spec->prefer == PREFER_READERS && (all_retry || !next->first))
        move_waiters(lock, false, all_retry, next);
}
