/* The traffic on a lock's own cache line, for algorithms whose `queue` spins on it. */
#pragma once

#include "locks/lock.h"

/* The queue's contenders that are on a CPU, other than those on the viewer's own core. */
Spinners spinners_crowd(LockWorld *world, const Lock *lock, const Contender *viewer);

/* The size of that crowd, which is quicker to find. */
double spinners_cores(LockWorld *world, const Lock *lock, const Contender *viewer);

/* Takes one that is on a CPU out of the queue, at random, and counts how many there were. */
Contender *spinners_take_any(LockWorld *world, Lock *lock, uint32_t *count);

/* Writes the lock's line, while a crowd reads it. The contender is then in PHASE_WRITTEN. */
static inline LockStep lock_write_in(LockWorld *world, Lock *lock, Contender *self,
                                     Spinners readers) {
    Ticks delay = cache_write(&world->cache, &lock->line, self->cpu, readers);
    return lock_pause(self, LOCK_STALL, delay, PHASE_WRITTEN);
}

static inline LockStep lock_write(LockWorld *world, Lock *lock, Contender *self) {
    return lock_write_in(world, lock, self, spinners_crowd(world, lock, self));
}

/* For algorithms whose waiters leave the line alone. */
static inline LockStep lock_write_unwatched(LockWorld *world, Lock *lock, Contender *self) {
    return lock_write_in(world, lock, self, (Spinners){0});
}
