/* Mellor-Crummey and Scott's queue lock, which Linux's queued spin lock builds on. An arrival swaps
 * the tail, and spins on a line of its own, so waiters make no traffic.
 *
 * A hand-over is a round trip: the holder fetches the line that its heir spins on, and the heir
 * reads it back. Linking the two takes another, which runs during the hold, and so shows only when
 * holds are short. It leaves out Linux's shortcut for the first waiter. */
#include "locks/mcs.h"

#include "locks/fifo.h"
#include "locks/spinners.h"

/* A waiter's `deadline` is when its swap of the tail ends. */
LockStep mcs_acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (LIKELY(self->phase == PHASE_START)) {
        bool is_settled = lock_is_settled(world, lock);
        LockStep stall = lock_write_unwatched(world, lock, self);
        if (!lock_run_ahead(world, lock, stall, is_settled))
            return stall;
    }
    self->deadline = world->cache.now;
    return fifo_take_or_queue(lock, self) ? lock_done_after(0) : lock_spin_for(NEVER);
}

static LockStep hand_over(LockWorld *world, Lock *lock, const Contender *self, Contender *heir) {
    Cache *cache = &world->cache;
    Ticks round_trip =
        2 * (topology_transfer(&cache->topology, self->cpu, heir->cpu) + cache_write_cost(cache));
    Ticks linked_at = heir->deadline > lock->granted_at ? heir->deadline : lock->granted_at;
    Ticks linking = linked_at + round_trip - cache->now;
    Ticks draining = cache_time_to_drain(cache, self->cpu);
    Ticks delay = (linking > draining ? linking : draining) + round_trip;
    lock->owner = heir;
    lock->granted_at = cache->now + delay;
    lock_grant(world, heir, delay);
    return lock_done_after(cache_write_cost(cache));
}

LockStep mcs_release_to(LockWorld *world, Lock *lock, Contender *self, HeirFinder *find_heir) {
    const Contender *first = lock->queue.first;
    if (self->phase == PHASE_START && (!first || first->deadline > world->cache.now)) {
        bool is_settled = lock_is_settled(world, lock);
        LockStep stall = lock_write_unwatched(world, lock, self); /* to clear the tail */
        if (!lock_run_ahead(world, lock, stall, is_settled))
            return stall;
    }
    if (first)
        return hand_over(world, lock, self,
                         wait_queue_unlink(&lock->queue, find_heir(world, lock, self)));
    lock->owner = NULL;
    return lock_done_after(0);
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
