/* Serving in arrival order. The study's three kinds are one ideal lock of this sort, and differ
 * only in how long a waiter spins before it sleeps. */
#pragma once

#include "locks/lock.h"

/* Takes the lock if it is free, else joins the queue. */
HOT_INLINE bool fifo_take_or_queue(Lock *lock, Contender *self) {
    if (!lock->owner) {
        lock->owner = self;
        return true;
    }
    lock_wait_in(&lock->queue, self);
    return false;
}

/* Reserves the lock for the longest waiter, and returns it; NULL if no one waits. */
HOT_INLINE Contender *fifo_pass_on(Lock *lock) {
    return lock->owner = wait_queue_pop(&lock->queue);
}

LockStep fifo_acquire(LockWorld *world, Lock *lock, Contender *self, Ticks patience);
LockRoutine fifo_release;
