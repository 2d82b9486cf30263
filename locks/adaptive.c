/* Linux's mutex. Waiters spin while the owner is on a CPU, in a queue whose head alone watches the
 * lock, and sleep when it is not. A release wakes the longest sleeper, the `chosen` one, but
 * spinners and newcomers may barge in; if it then loses, the next release hands the lock straight
 * to it. It leaves out the traffic of the spinners' queue, and the lock on the list of sleepers. */
#include "locks/spinners.h"

enum { OPEN, HANDING_OFF };

static LockStep write_line(LockWorld *world, Lock *lock, Contender *self) {
    const Contender *head = lock->queue.first;
    Spinners watcher = {0};
    if (head)
        watcher = (Spinners){
            1, .farthest = topology_transfer(&world->cache.topology, head->cpu, self->cpu)};
    return lock_write_in(world, lock, self, watcher);
}

static void rouse_head(LockWorld *world, Lock *lock) {
    Contender *head = wait_queue_pop(&lock->queue);
    if (head)
        lock_rouse(world, head, cache_reread(&world->cache, &lock->line, head->cpu, 0));
}

/* No one may go on spinning off its CPU, behind a free lock, or for an owner that is not running.
 */
static void on_switch(LockWorld *world, Lock *lock, Contender *contender) {
    if (!contender->is_on_cpu) {
        for (Contender **link = &lock->queue.first; *link; link = &(*link)->next) {
            if (*link == contender) {
                lock_rouse(world, wait_queue_unlink(&lock->queue, link), 0);
                break;
            }
        }
    }
    if (!lock->owner)
        rouse_head(world, lock);
    while (lock->owner && !lock->owner->is_on_cpu && lock->queue.first)
        rouse_head(world, lock);
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase != PHASE_WRITTEN)
        return write_line(world, lock, self);
    bool is_chosen = lock->chosen == self;
    if (!lock->owner || lock->owner == self) {
        lock->owner = self;
        if (is_chosen) {
            lock->chosen = NULL;
            lock->word = OPEN;
        }
        return lock_done_after(0);
    }
    if (is_chosen)
        lock->word = HANDING_OFF;
    if (lock->owner->is_on_cpu) {
        lock_wait_in(&lock->queue, self);
        return lock_spin_for(NEVER);
    }
    lock_wait_in(&lock->sleepers, self);
    return lock_sleep();
}

static void hand_off(LockWorld *world, Lock *lock) {
    Contender *heir = lock->owner = lock->chosen;
    wait_queue_remove(&lock->queue, heir);
    wait_queue_remove(&lock->sleepers, heir);
    lock_rouse(world, heir, cache_reread(&world->cache, &lock->line, heir->cpu, 0));
    on_switch(world, lock, heir);
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return write_line(world, lock, self);
    if (lock->word == HANDING_OFF) {
        hand_off(world, lock);
        return lock_done_after(0);
    }
    lock->owner = NULL;
    rouse_head(world, lock);
    if (!lock->chosen) {
        lock->chosen = wait_queue_pop(&lock->sleepers);
        lock_rouse(world, lock->chosen, 0);
    }
    return lock_done_after(0);
}

const LockKind ADAPTIVE_LOCK = {
    .name = "adaptive",
    .summary = "Linux's mutex: waiters spin while the owner runs, else sleep",
    .acquire = acquire,
    .release = release,
    .on_switch = on_switch,
    .may_sleep = true,
};
