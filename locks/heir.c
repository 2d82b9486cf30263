/* Go's sync.Mutex and Java's monitors. A waiter looks a few times during `spin`, and then sleeps.
 * A release frees the lock for anyone, and wakes a sleeper only if no waiter is awake to inherit
 * it. So under heavy contention most threads stay asleep, and one runs on with the line in its
 * cache.
 *
 * It leaves out Go's hand-over to a waiter that has starved for a millisecond, and the way in which
 * Java adapts its spin. The lock's `word` counts the waiters that are awake. */
#include "locks/spinners.h"

enum { PHASE_RESTED = PHASE_OWN };

/* Go looks four times, and Java without a pause. */
enum { LOOKS = 12 };

static LockStep begin_spinning(LockWorld *world, Lock *lock, Contender *self) {
    self->deadline = world->cache.now + lock->spec->spin;
    return lock_write(world, lock, self);
}

static LockStep wait_more(LockWorld *world, Lock *lock, Contender *self) {
    Ticks pause = lock->spec->spin / LOOKS;
    if (pause > 0 && self->deadline > world->cache.now)
        return lock_pause(self, LOCK_SPIN, pause, PHASE_RESTED);
    lock->word--;
    lock_wait_in(&lock->sleepers, self);
    return lock_sleep();
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START || self->phase == PHASE_ROUSED)
        return begin_spinning(world, lock, self);
    if (self->phase == PHASE_RESTED)
        return lock_write(world, lock, self);
    if (!lock->owner) {
        lock->owner = self;
        lock->word -= self->has_contended;
        return lock_done_after(0);
    }
    lock->word += !self->has_contended;
    self->has_contended = true;
    return wait_more(world, lock, self);
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return lock_write(world, lock, self);
    lock->owner = NULL;
    if (lock->word == 0 && lock->sleepers.first) {
        lock->word++;
        lock_rouse(world, wait_queue_pop(&lock->sleepers), 0);
    }
    return lock_done_after(0);
}

const LockKind HEIR_LOCK = {
    .name = "heir",
    .summary = "Go's and Java's mutex: waiters spin briefly and sleep; one is woken at a time",
    .acquire = acquire,
    .release = release,
    .may_sleep = true,
};
