/* A ticket lock, as Linux had before its queued spin lock: an arrival adds to one counter, a
 * release to the other, and all waiters read the line that holds both. So every write sets off a
 * round of reads, in which the next owner's comes anywhere. It leaves out proportional back-off,
 * and counters on separate lines. */
#include "locks/fifo.h"
#include "locks/spinners.h"

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (LIKELY(self->phase == PHASE_START)) {
        bool is_settled = lock_is_settled(world, lock);
        LockStep stall = lock_write(world, lock, self);
        if (!lock_run_ahead(world, lock, stall, is_settled))
            return stall;
    }
    return fifo_take_or_queue(lock, self) ? lock_done_after(0)
                                          : spinners_watch(world, lock, self, NEVER);
}

/* Arrivals during the release's write put off the heir's read, so a hand-over waits for its end. */
static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (LIKELY(self->phase == PHASE_START)) {
        bool is_settled = lock_is_settled(world, lock) && !lock->queue.first;
        LockStep stall = lock_write(world, lock, self);
        if (!lock_run_ahead(world, lock, stall, is_settled))
            return stall;
    }
    Contender *heir = fifo_pass_on(lock);
    if (heir) {
        double ahead =
            spinners_crowd(world, lock, heir).cores * random_fraction(&world->cache.random);
        lock_grant(world, heir, cache_reread(&world->cache, &lock->line, heir->cpu, ahead));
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
