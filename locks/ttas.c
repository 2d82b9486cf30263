/* Test-and-test-and-set, as in glibc's pthread_spin_lock: one attempt, then waiters read until the
 * lock looks free. A release makes them all read again, and the first few then swap; one wins, and
 * the others get in its way.
 *
 * With `backoff`, a waiter looks only at random times, that far apart on average, so few are caught
 * up in any release. It leaves out a back-off that grows with each failure. */
#include <math.h>

#include "locks/race.h"

static Spinners part_of(Spinners crowd, double share) {
    return (Spinners){crowd.cores * share,
                      round_ticks((double)crowd.farthest * fmin(crowd.cores * share, 1)),
                      round_ticks((double)crowd.tour * share)};
}

/* Beyond this many, the reads of further spinners mostly overlap. */
enum { SERIAL_READERS = 16 };

static Spinners watchers(LockWorld *world, const Lock *lock, const Contender *self) {
    Spinners crowd = spinners_crowd(world, lock, self);
    if (lock->spec->backoff > crowd.farthest)
        crowd = part_of(crowd, (double)crowd.farthest / (double)lock->spec->backoff);
    return crowd.cores > SERIAL_READERS ? part_of(crowd, SERIAL_READERS / crowd.cores) : crowd;
}

/* The release is a plain store. After a very short hold, it gets in before any spinner has asked
 * for the line again. */
static LockStep swap(LockWorld *world, Lock *lock, Contender *self, Spinners readers) {
    LockStep step = lock_write_in(world, lock, self, readers);
    if (step.duration > cache_write_cost(&world->cache))
        cache_linger(&world->cache, &lock->line, self->cpu, world->machine->line_transfer / 2);
    return step;
}

/* Those who read the lock as free, in the round trip that the first one needs to read and swap it.
 */
static Spinners herd_among(const LockWorld *world, Spinners crowd) {
    double all_reads = crowd.cores * (double)world->machine->line_read;
    double round_trip = 2 * (double)crowd.farthest;
    return all_reads > round_trip ? part_of(crowd, round_trip / all_reads) : crowd;
}

static Ticks first_look(LockWorld *world, Lock *lock, Contender *spinner, uint32_t count) {
    double pause = 0;
    if (lock->spec->backoff > 0)
        pause =
            -log(1 - random_fraction(&world->cache.random)) * (double)lock->spec->backoff / count;
    return cache_reread(&world->cache, &lock->line, spinner->cpu, 0) + round_ticks(pause);
}

static void on_switch(LockWorld *world, Lock *lock, Contender *contender) {
    (void)contender;
    race_start(world, lock, first_look);
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    bool sees_it_taken = self->phase == PHASE_ROUSED && lock->owner;
    if (self->phase == PHASE_WRITTEN || sees_it_taken)
        return race_try(world, lock, self);
    if (self->phase == PHASE_START)
        return swap(world, lock, self, watchers(world, lock, self));
    Spinners herd = herd_among(world, watchers(world, lock, self));
    LockStep step = swap(world, lock, self, herd);
    cache_occupy(&lock->line, herd.tour);
    return step;
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return lock_write_in(world, lock, self, watchers(world, lock, self));
    lock->owner = NULL;
    race_start(world, lock, first_look);
    return lock_done_after(0);
}

const LockKind TTAS_LOCK = {
    .name = "ttas",
    .summary = "test-and-test-and-set, with optional `backoff`",
    .acquire = acquire,
    .release = release,
    .on_switch = on_switch,
    .has_crowd = true,
};
