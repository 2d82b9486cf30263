/* Mellor-Crummey and Scott's queue lock, which Linux's queued spin lock builds on. An arrival swaps
 * the tail, and spins on a line of its own, so waiters make no traffic.
 *
 * A hand-over is a round trip: the holder fetches the line that its heir spins on, and the heir
 * reads it back. Linking the two takes another, which runs during the hold, and so shows only when
 * holds are short. It leaves out Linux's shortcut for the first waiter. */
#include "locks/mcs.h"

#include "locks/fifo.h"
#include "locks/spinners.h"

LockStep mcs_acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return lock_write_unwatched(world, lock, self);
    if (self->phase == PHASE_ROUSED || !lock->queue.first)
        lock->linked_at = world->cache.now;
    if (self->phase == PHASE_ROUSED || fifo_take_or_queue(lock, self))
        return lock_done_after(0);
    return lock_spin_for(NEVER);
}

LockStep mcs_release_to(LockWorld *world, Lock *lock, Contender *self, HeirFinder *find_heir) {
    if (!lock->queue.first) {
        if (self->phase == PHASE_START) /* to clear the tail */
            return lock_write_unwatched(world, lock, self);
        lock->owner = NULL;
        return lock_done_after(0);
    }
    Contender *heir = lock->owner = wait_queue_unlink(&lock->queue, find_heir(world, lock, self));
    Ticks round_trip = 2 * (topology_transfer(&world->cache.topology, self->cpu, heir->cpu) +
                            cache_write_cost(&world->cache));
    Ticks linking = lock->linked_at + round_trip - world->cache.now;
    Ticks draining = cache_time_to_drain(&world->cache, self->cpu);
    lock_rouse(world, heir, (linking > draining ? linking : draining) + round_trip);
    return lock_done_after(cache_write_cost(&world->cache));
}

static Contender **longest_waiter(LockWorld *world, Lock *lock, const Contender *self) {
    (void)world, (void)self;
    return &lock->queue.first;
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    return mcs_release_to(world, lock, self, longest_waiter);
}

const LockKind MCS_LOCK = {
    .name = "mcs",
    .summary = "queue lock: arrival order; each waiter spins on its own line",
    .acquire = mcs_acquire,
    .release = release,
    .is_fifo = true,
};
