/* A spinning reader-writer lock in one word, like folly's RWSpinLock. Readers write that word to
 * enter and to leave, so they queue for its line even when no writer ever comes. When the lock
 * falls free, the readers and the first few writers read it and try again. It leaves out upgrades,
 * and yielding the CPU.
 */
#include "locks/rw.h"
#include "locks/spinners.h"

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_ROUSED && rw_hands_over(lock))
        return lock_done_after(0);
    bool sees_a_writer = self->phase == PHASE_ROUSED && lock->owner;
    if (self->phase != PHASE_WRITTEN && !sees_a_writer)
        return lock_write(world, lock, self);
    self->deadline = world->cache.now + cache_write_cost(&world->cache);
    return rw_enter(lock, self) ? lock_done_after(0) : spinners_watch(world, lock, self, NEVER);
}

/* A reader that does next to nothing leaves in the same visit of the line as it entered. */
static LockStep leave_at_once(LockWorld *world, Lock *lock, Contender *self) {
    Ticks cost = cache_write_cost(&world->cache);
    cache_occupy(&lock->line, cost);
    return lock_pause(self, LOCK_STALL, cost, PHASE_WRITTEN);
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START && self->is_reader && world->cache.now < self->deadline)
        return leave_at_once(world, lock, self);
    if (self->phase == PHASE_START)
        return lock_write(world, lock, self);
    WaitQueue next;
    rw_leave(lock, self, true, &next);
    for (uint32_t ahead = 0; next.first; ahead++) {
        Contender *waiter = wait_queue_pop(&next);
        lock_rouse(world, waiter, cache_reread(&world->cache, &lock->line, waiter->cpu, ahead));
    }
    return lock_done_after(0);
}

const LockKind RWSPIN_LOCK = {
    .name = "rwspin",
    .summary = "readers share it, waiters spin; `prefer` says who goes first",
    .acquire = acquire,
    .release = release,
    .admits_readers = true,
    .has_crowd = true,
};
