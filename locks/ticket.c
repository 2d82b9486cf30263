/* A ticket lock, as Linux had before its queued spin lock: an arrival adds to one counter, a
 * release to the other, and all waiters read the line that holds both. So every write sets off a
 * round of reads, in which the next owner's comes anywhere. It leaves out proportional back-off,
 * and counters on separate lines. */
#include "locks/fifo.h"
#include "locks/spinners.h"

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return lock_write(world, lock, self);
    if (self->phase == PHASE_ROUSED || fifo_take_or_queue(lock, self))
        return lock_done_after(0);
    return spinners_watch(world, lock, self, NEVER);
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return lock_write(world, lock, self);
    Contender *heir = fifo_pass_on(lock);
    if (heir) {
        double ahead =
            spinners_crowd(world, lock, heir).cores * random_fraction(&world->cache.random);
        lock_rouse(world, heir, cache_reread(&world->cache, &lock->line, heir->cpu, ahead));
    }
    return lock_done_after(0);
}

const LockKind TICKET_LOCK = {
    .name = "ticket",
    .summary = "arrival order; all waiters spin on one line",
    .acquire = acquire,
    .release = release,
    .is_fifo = true,
    .has_crowd = true,
};
