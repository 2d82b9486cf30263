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
    lock->waiting_readers += self->is_reader;
    lock_wait_in(&lock->queue, self);
    return false;
}

static void admit_in_order(Lock *lock, WaitQueue *next) {
    while (lock->queue.first && !lock->owner && (lock->queue.first->is_reader || !lock->readers)) {
        Contender *first = wait_queue_pop(&lock->queue);
        lock->waiting_readers -= first->is_reader;
        admit(lock, first);
        wait_queue_push(next, first);
    }
}

static void move_readers(Lock *lock, WaitQueue *next) {
    for (Contender **link = &lock->queue.first; *link && lock->waiting_readers > 0;) {
        lock->waiting_readers -= (*link)->is_reader;
        if ((*link)->is_reader)
            wait_queue_push(next, wait_queue_unlink(&lock->queue, link));
        else
            link = &(*link)->next;
    }
}

/* Of writers that spin, only the first few that are on a CPU have any chance. */
static void move_writers(Lock *lock, bool spin, WaitQueue *next) {
    enum { WRITERS_WITH_A_CHANCE = 16 };
    int left = spin ? WRITERS_WITH_A_CHANCE : 1;
    for (Contender **link = &lock->queue.first; *link && left > 0;) {
        if ((*link)->is_reader) {
            link = &(*link)->next;
            continue;
        }
        left -= !spin || (*link)->is_on_cpu;
        wait_queue_push(next, wait_queue_unlink(&lock->queue, link));
    }
}

void rw_leave(Lock *lock, const Contender *self, bool waiters_spin, WaitQueue *next) {
    wait_queue_init(next);
    if (self->is_reader && --lock->readers > 0)
        return;
    lock->owner = NULL;
    if (rw_hands_over(lock)) {
        admit_in_order(lock, next);
        return;
    }
    bool prefers_readers = lock->spec->prefer == PREFER_READERS;
    if (prefers_readers || lock->word == 0)
        move_readers(lock, next);
    if (!prefers_readers || waiters_spin || !next->first)
        move_writers(lock, waiters_spin, next);
}
