/* Test-and-set, as in lockhammer's swap_mutex: waiters swap the lock word over and over, so the
 * line tours their cores, and the holder's release must wait its turn behind them all. Whoever gets
 * the line next wins. It leaves out hardware that favours near cores in that race. */
#include "locks/race.h"

static Ticks next_swap(LockWorld *world, Lock *lock, Contender *spinner, uint32_t count) {
    (void)count;
    return cache_reread(&world->cache, &lock->line, spinner->cpu, 0) +
           cache_write_cost(&world->cache);
}

static void on_switch(LockWorld *world, Lock *lock, Contender *contender) {
    (void)contender;
    race_start(world, lock, next_swap);
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_ROUSED)
        cache_pass_through(&world->cache, &lock->line, self->cpu, 0);
    if (self->phase != PHASE_START)
        return race_try(world, lock, self);
    bool is_sought = lock->owner || (lock->chosen && lock->chosen->is_on_cpu);
    if (!is_sought)
        return lock_write_unwatched(world, lock, self);
    return spinners_watch(world, lock, self, NEVER); /* its swaps join the tour */
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_WRITTEN) {
        lock->owner = NULL;
        race_start(world, lock, next_swap);
        return lock_done_after(0);
    }
    Spinners swappers = spinners_crowd(world, lock, self);
    if (swappers.cores == 0)
        return lock_write_unwatched(world, lock, self);
    /* One swapper has the line and is not in the queue; the leg back to the holder takes its place.
     */
    cache_pass_through(&world->cache, &lock->line, self->cpu, swappers.tour);
    return lock_pause(self, LOCK_STALL, swappers.tour, PHASE_WRITTEN);
}

const LockKind TAS_LOCK = {
    .name = "tas",
    .summary = "test-and-set: waiters keep swapping the lock word",
    .acquire = acquire,
    .release = release,
    .on_switch = on_switch,
    .has_crowd = true,
};
