#include "locks/fifo.h"

static LockStep enter(const LockWorld *world, Lock *lock, const Contender *self) {
    bool line_moves = lock->line_cpu != self->cpu && lock->line_cpu != NOWHERE;
    lock->line_cpu = self->cpu;
    const Machine *machine = world->machine;
    return lock_done_after(machine->lock_cost + (line_moves ? machine->line_transfer : 0));
}

LockStep fifo_acquire(LockWorld *world, Lock *lock, Contender *self, Ticks patience) {
    if (self->phase == FIFO_QUEUED) /* either signalled, or out of patience */
        return lock->owner == self ? enter(world, lock, self) : lock_sleep();
    if (fifo_take_or_queue(lock, self))
        return enter(world, lock, self);
    return patience > 0 ? lock_spin_for(patience) : lock_sleep();
}

LockStep fifo_release(LockWorld *world, Lock *lock, Contender *self) {
    lock->line_cpu = self->cpu;
    Contender *next = fifo_pass_on(lock);
    if (next)
        world->signal(world, next);
    return lock_done_after(0);
}
