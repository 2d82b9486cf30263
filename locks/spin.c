/* The study's spin lock: waiters busy-wait, and get the lock in arrival order, even while they are
 * off their CPUs. It leaves out the traffic of the spinning itself, so it never collapses. */
#include "locks/fifo.h"

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    return fifo_acquire(world, lock, self, NEVER);
}

const LockKind SPIN_LOCK = {
    .name = "spin",
    .summary = "ideal: waiters busy-wait, in arrival order",
    .acquire = acquire,
    .release = fifo_release,
    .is_fifo = true,
};
