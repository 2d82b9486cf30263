/* Test-and-test-and-set, as in glibc's pthread_spin_lock: one attempt, then waiters read until the
 * lock looks free. A release makes them all read again, and the first few then swap; one wins, and
 * the others get in its way. So a hand-over is two transfers: the release, and the winner's read.
 *
 * The release is a plain store, which its thread runs on past. The lock's `word` counts those that
 * had to queue for the line, and a swapper's `deadline` is that count when it joined the queue.
 *
 * With `backoff`, a waiter looks only at random times, that far apart on average, so few are caught
 * up in any release. It leaves out a back-off that grows with each failure. */
#include <math.h>

#include "locks/race.h"

HOT_INLINE Spinners part_of(Spinners crowd, double share) {
    double cores = crowd.cores * share;
    return (Spinners){cores,
                      cores < 1 ? round_ticks((double)crowd.farthest * cores) : crowd.farthest,
                      round_ticks((double)crowd.transfers * share)};
}

/* Beyond this many, the reads of further spinners mostly overlap. */
enum { SERIAL_READERS = 16 };

HOT_INLINE Spinners watchers(LockWorld *world, const Lock *lock, const Contender *self) {
    if (!lock->crowd)
        return (Spinners){0};
    Spinners crowd = spinners_crowd(world, lock, self);
    if (lock->spec->backoff > crowd.farthest)
        crowd = part_of(crowd, (double)crowd.farthest / (double)lock->spec->backoff);
    return crowd.cores > SERIAL_READERS ? part_of(crowd, SERIAL_READERS / crowd.cores) : crowd;
}

/* After a very short hold, the release gets in before any spinner has asked for the line again. */
static void linger(LockWorld *world, Lock *lock, const Contender *self) {
    cache_linger(&world->cache, &lock->line, self->cpu, world->machine->line_transfer / 2);
}

static LockStep swap(LockWorld *world, Lock *lock, Contender *self) {
    LockStep step = lock_write_in(world, lock, self, watchers(world, lock, self));
    if (step.duration > cache_write_cost(&world->cache))
        linger(world, lock, self);
    return step;
}

/* Those who read the lock as free before the first one's swap shows, which is fitted to Graviton2.
 */
static Spinners herd_among(const LockWorld *world, Spinners crowd) {
    enum { TRANSFERS_UNTIL_IT_SHOWS = 4 };
    double all_reads = crowd.cores * (double)world->machine->line_read;
    double window = TRANSFERS_UNTIL_IT_SHOWS * (double)crowd.farthest;
    return all_reads > window ? part_of(crowd, window / all_reads) : crowd;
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

/* The read that found the lock free has brought the line, so the swap waits only for other reads.
 */
static LockStep swap_after_reading(LockWorld *world, Lock *lock, Contender *self) {
    Spinners herd = herd_among(world, watchers(world, lock, self));
    if (lock->line.written_at <= world->cache.now)
        lock->line.writer = self->cpu;
    LockStep step = lock_write_in(world, lock, self, (Spinners){.cores = herd.cores});
    linger(world, lock, self);
    cache_occupy(&lock->line, cache_tour(&world->cache, herd));
    return step;
}

/* Its swap was ahead of the release in the line's queue. */
static LockStep miss_release(LockWorld *world, Lock *lock, Contender *self) {
    if (lock->chosen && lock->chosen != self && lock->chosen->is_on_cpu)
        return spinners_watch(world, lock, self, NEVER);
    lock->chosen = self;
    self->has_contended = true;
    return lock_pause(self, LOCK_STALL, first_look(world, lock, self, 1), PHASE_ROUSED);
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_WRITTEN && !lock->owner && self->deadline != lock->word)
        return miss_release(world, lock, self);
    if (self->phase == PHASE_WRITTEN || (self->phase == PHASE_ROUSED && lock->owner))
        return race_try(world, lock, self);
    self->deadline = lock->word;
    bool will_win =
        lock_is_settled(world, lock) && !lock->owner && (!lock->chosen || lock->chosen == self);
    LockStep stall = self->phase == PHASE_START ? swap(world, lock, self)
                                                : swap_after_reading(world, lock, self);
    return will_win && lock_run_ahead(world, lock, stall, true) ? race_try(world, lock, self)
                                                                : stall;
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    lock->word += !cache_is_staying(&world->cache, &lock->line, self->cpu);
    Ticks stall =
        cache_write_behind(&world->cache, &lock->line, self->cpu, watchers(world, lock, self));
    lock->owner = NULL;
    if (lock->crowd)
        race_start(world, lock, first_look);
    return lock_done_after(stall);
}

const LockKind TTAS_LOCK = {
    .name = "ttas",
    .summary = "test-and-test-and-set, with optional `backoff`",
    .acquire = acquire,
    .release = release,
    .on_switch = on_switch,
    .has_crowd = true,
};
