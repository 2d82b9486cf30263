/* Linux's reader-writer semaphore. Writers spin as on its mutex while a writer runs, and for a
 * short time behind readers; then they sleep. Readers never spin, and do not join other readers
 * while anyone sleeps.
 *
 * A release that frees the lock serves the longest sleeper. If that is a reader, all the sleeping
 * readers are given the lock. A writer is only `chosen` and woken, and may lose to newcomers until
 * it has waited 4 ms. It leaves out the lock on the list of sleepers, and downgrading. */
#include "locks/optimistic.h"

/* From kernel/locking/rwsem.c, which lets the spin grow a little with the number of readers. */
enum { SPIN_BEHIND_READERS_NS = 10000, HAND_OFF_AFTER_NS = 4000000 };

static Ticks ticks_of(const LockWorld *world, double ns) {
    return ticks_from_steps(ns / world->machine->step_ns);
}

static LockStep fall_asleep(const LockWorld *world, Lock *lock, Contender *self) {
    self->deadline = world->cache.now + ticks_of(world, HAND_OFF_AFTER_NS);
    lock_wait_in(&lock->sleepers, self);
    return lock_sleep();
}

static LockStep try_to_read(const LockWorld *world, Lock *lock, Contender *self) {
    bool has_sleepers = lock->chosen || lock->sleepers.first;
    if (lock->owner || lock->word == HANDING_OFF || (lock->readers > 0 && has_sleepers))
        return fall_asleep(world, lock, self);
    lock->readers++;
    return lock_done_after(0);
}

static LockStep try_as_chosen(const LockWorld *world, Lock *lock, Contender *self) {
    if (lock->owner || lock->readers > 0) {
        lock->word = world->cache.now >= self->deadline ? HANDING_OFF : OPEN;
        self->phase = PHASE_WAITING;
        return lock_sleep();
    }
    lock->owner = self;
    lock->chosen = NULL;
    lock->word = OPEN;
    return lock_done_after(0);
}

static LockStep try_to_write(const LockWorld *world, Lock *lock, Contender *self) {
    if (lock->word == HANDING_OFF || (lock->owner && !lock->owner->is_on_cpu))
        return fall_asleep(world, lock, self);
    if (!lock->owner && lock->readers == 0) {
        lock->owner = self;
        return lock_done_after(0);
    }
    lock_wait_in(&lock->queue, self);
    return lock_spin_for(lock->owner ? NEVER : ticks_of(world, SPIN_BEHIND_READERS_NS));
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_WAITING) { /* it has spun for long enough */
        wait_queue_remove(&lock->queue, self);
        return fall_asleep(world, lock, self);
    }
    if (self->phase == PHASE_ROUSED && self->is_reader)
        return lock_done_after(cache_reread(&world->cache, &lock->line, self->cpu, 0));
    if (self->phase != PHASE_WRITTEN)
        return optimistic_write(world, lock, self);
    if (self->is_reader)
        return try_to_read(world, lock, self);
    return lock->chosen == self ? try_as_chosen(world, lock, self)
                                : try_to_write(world, lock, self);
}

static void admit_sleeping_readers(LockWorld *world, Lock *lock) {
    for (Contender **link = &lock->sleepers.first; *link;) {
        if ((*link)->is_reader) {
            lock->readers++;
            lock_rouse(world, wait_queue_unlink(&lock->sleepers, link), 0);
        } else {
            link = &(*link)->next;
        }
    }
    while (lock->queue.first) /* to spin with a time limit from now on */
        optimistic_rouse_head(world, lock);
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return optimistic_write(world, lock, self);
    if (self->is_reader && --lock->readers > 0)
        return lock_done_after(0);
    lock->owner = NULL;
    if (!lock->chosen && lock->sleepers.first && lock->sleepers.first->is_reader)
        admit_sleeping_readers(world, lock);
    else if (!lock->chosen)
        lock->chosen = wait_queue_pop(&lock->sleepers);
    optimistic_rouse_head(world, lock);
    lock_rouse(world, lock->chosen, 0);
    return lock_done_after(0);
}

const LockKind RWSEM_LOCK = {
    .name = "rwsem",
    .summary =
        "Linux's reader-writer semaphore: writers spin, then sleep; readers queue behind them",
    .acquire = acquire,
    .release = release,
    .on_switch = optimistic_on_switch,
    .may_sleep = true,
    .admits_readers = true,
};
