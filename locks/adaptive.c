/* Linux's mutex. Waiters spin while the owner is on a CPU, in a queue whose head alone watches the
 * lock, and sleep when it is not. A release wakes the longest sleeper, the `chosen` one, but
 * spinners and newcomers may barge in; if it then loses, the next release hands the lock straight
 * to it. It leaves out the traffic of the spinners' queue, and the lock on the list of sleepers. */
#include "locks/optimistic.h"

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase != PHASE_WRITTEN)
        return optimistic_write(world, lock, self);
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
    optimistic_on_switch(world, lock, heir);
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return optimistic_write(world, lock, self);
    if (lock->word == HANDING_OFF) {
        hand_off(world, lock);
        return lock_done_after(0);
    }
    lock->owner = NULL;
    optimistic_rouse_head(world, lock);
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
    .on_switch = optimistic_on_switch,
    .may_sleep = true,
};
