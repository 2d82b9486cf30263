/* Test-and-set, as in lockhammer's swap_mutex: waiters swap the lock word over and over, so the
 * line tours their cores, and the holder's release must wait its turn behind them all. A holder
 * that comes straight back still has the line, and usually wins again. Otherwise another wins, half
 * a tour later. It leaves out hardware that favours near cores in that race. */
#include "locks/race.h"

/* How long a releaser may keep the line, at most. It is fitted to lockhammer's hosts. */
enum { LINGERING_TRANSFERS = 2 };

static Ticks next_swap(LockWorld *world, Lock *lock, Contender *spinner, uint32_t count) {
    (void)count;
    Cache *cache = &world->cache;
    return cache_reread(cache, &lock->line, spinner->cpu, 0) + cache_write_cost(cache) +
           cache_tour(cache, spinners_crowd(world, lock, spinner)) / 2;
}

static void on_switch(LockWorld *world, Lock *lock, Contender *contender) {
    (void)contender;
    race_start(world, lock, next_swap);
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_ROUSED)
        cache_hand_to(&world->cache, &lock->line, self->cpu, 0);
    if (self->phase != PHASE_START)
        return race_try(world, lock, self);
    bool has_rival = lock->chosen && lock->chosen->is_on_cpu &&
                     !cache_is_staying(&world->cache, &lock->line, self->cpu);
    if (!lock->owner && !has_rival)
        return lock_write_unwatched(world, lock, self);
    return spinners_watch(world, lock, self, NEVER); /* its swaps join the tour */
}

/* One swapper has the line and is not in the queue, so the holder's write takes its place. */
static LockStep wait_for_tour(LockWorld *world, Lock *lock, Contender *self, Spinners swappers) {
    Cache *cache = &world->cache;
    Ticks wait = cache_tour(cache, swappers) - cache_write_cost(cache);
    cache_hand_to(cache, &lock->line, self->cpu, wait);
    cache_linger(cache, &lock->line, self->cpu,
                 LINGERING_TRANSFERS * world->machine->line_transfer);
    return lock_pause(self, LOCK_STALL, wait, PHASE_OWN);
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START) {
        Spinners swappers = spinners_crowd(world, lock, self);
        return swappers.cores > 0 ? wait_for_tour(world, lock, self, swappers)
                                  : lock_write_unwatched(world, lock, self);
    }
    lock->owner = NULL;
    race_start(world, lock, next_swap);
    return lock_done_after(self->phase == PHASE_WRITTEN ? 0 : cache_write_cost(&world->cache));
}

const LockKind TAS_LOCK = {
    .name = "tas",
    .summary = "test-and-set: waiters keep swapping the lock word",
    .acquire = acquire,
    .release = release,
    .on_switch = on_switch,
    .has_crowd = true,
};
