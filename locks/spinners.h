/* The traffic on a lock's own cache line, for algorithms whose waiters spin on it. */
#pragma once

#include "locks/lock.h"

/* Has the contender spin on the line, until it is roused or its patience ends. */
LockStep spinners_watch(LockWorld *world, Lock *lock, Contender *self, Ticks patience);

/* The CPU calls these: when a contender stops spinning, and when one that spins has gained or lost
 * its CPU. */
void spinners_stop_watching(LockWorld *world, Contender *contender);
void spinners_note_switch(LockWorld *world, Contender *contender);

/* The spinners that are on a CPU, other than those on the viewer's own core. */
HOT_INLINE Spinners spinners_crowd(const LockWorld *world, const Lock *lock,
                                   const Contender *viewer) {
    return lock->crowd ? crowd_seen_from(&world->cache.topology, lock->crowd, viewer->cpu)
                       : (Spinners){0};
}

/* One that is on a CPU, at random; or NULL. */
Contender *spinners_any(LockWorld *world, const Lock *lock);

/* Writes the lock's line, while a crowd reads it. The contender is then in PHASE_WRITTEN. */
HOT_INLINE LockStep lock_write_in(LockWorld *world, Lock *lock, Contender *self, Spinners readers) {
    Ticks delay = cache_write(&world->cache, &lock->line, self->cpu, readers);
    if (delay > 0 && world->cache.now + delay > lock->undecided_until)
        lock->undecided_until = world->cache.now + delay;
    return lock_pause(self, LOCK_STALL, delay, PHASE_WRITTEN);
}

/* Writes to a line take effect in the order of their requests. So one that is asked for now will
 * find the lock as it is now, unless an earlier one has yet to have its effect, or a CPU that has
 * the line may use it again out of turn. */
HOT_INLINE bool lock_is_settled(const LockWorld *world, const Lock *lock) {
    return lock->undecided_until < world->cache.now && lock->line.stayed_until <= world->cache.now;
}

/* For a write to a lock that was settled, whose outcome has been noted in the contender's phase. */
HOT_INLINE void lock_note_decided(Lock *lock) {
    lock->undecided_until = -1;
}

/* For the stall of a write to a lock that was settled. Moves on to its end if it may, and says so.
 * From there the algorithm must neither write the line again nor wake a sleeper. */
HOT_INLINE bool lock_run_ahead(LockWorld *world, Lock *lock, LockStep stall, bool was_settled) {
    if (UNLIKELY(!was_settled || world->cache.now + stall.duration > world->horizon))
        return stall.duration == 0;
    world->cache.now += stall.duration;
    lock_note_decided(lock);
    return true;
}

HOT_INLINE LockStep lock_write(LockWorld *world, Lock *lock, Contender *self) {
    return lock_write_in(world, lock, self, spinners_crowd(world, lock, self));
}

/* For algorithms whose waiters leave the line alone. */
HOT_INLINE LockStep lock_write_unwatched(LockWorld *world, Lock *lock, Contender *self) {
    return lock_write_in(world, lock, self, (Spinners){0});
}
