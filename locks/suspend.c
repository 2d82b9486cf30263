/* The study's suspending lock: a waiter leaves its CPU at once, and a release reserves the lock for
 * the longest waiter. It leaves out barging, so the lock stands unused during every wake-up. */
#include "locks/fifo.h"

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    return fifo_acquire(world, lock, self, 0);
}

const LockKind SUSPEND_LOCK = {
    .name = "suspend",
    .summary = "ideal: waiters sleep, and are woken in arrival order",
    .acquire = acquire,
    .release = fifo_release,
    .is_fifo = true,
    .may_sleep = true,
};
