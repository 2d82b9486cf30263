/* The study's combined lock: a waiter spins for the `spin` option's time on the CPU, then sleeps.
 * It leaves out barging: the order is arrival order, spinning or not. */
#include "locks/fifo.h"

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    return fifo_acquire(world, lock, self, lock->spec->spin);
}

const LockKind HYBRID_LOCK = {
    .name = "hybrid",
    .summary = "ideal: waiters spin for `spin` steps, then sleep; arrival order",
    .acquire = acquire,
    .release = fifo_release,
    .is_fifo = true,
    .may_sleep = true,
    .default_spin_steps = 1000,
};
