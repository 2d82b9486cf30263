#include "locks/fifo.h"

LockStep fifo_acquire(LockWorld *world, Lock *lock, Contender *self, Ticks patience) {
    if (self->phase == PHASE_START && !fifo_take_or_queue(lock, self))
        return patience > 0 ? lock_spin_for(patience) : lock_sleep();
    if (lock->owner != self) /* its patience has run out */
        return lock_sleep();
    Ticks transfer = topology_transfer(&world->cache.topology, lock->last_cpu, self->cpu);
    return lock_done_after(world->machine->lock_cost + transfer);
}

LockStep fifo_release(LockWorld *world, Lock *lock, Contender *self) {
    (void)self;
    lock_rouse(world, fifo_pass_on(lock), 0);
    return lock_done_after(0);
}
