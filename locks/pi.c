/* glibc's priority-inheriting mutex, on Linux's rt_mutex. Waiting and handing over each take a call
 * into the kernel, and the lock goes straight to the longest waiter, so nobody barges in. A thread
 * that finds no other waiting spins in the kernel, for up to `spin`, if the owner is on a CPU; the
 * rest sleep. It leaves out priorities, which the simulated threads do not have. */
#include "locks/fifo.h"
#include "locks/spinners.h"

enum { PHASE_IN_KERNEL = PHASE_OWN };

static LockStep wait_in_kernel(Lock *lock, Contender *self) {
    bool is_first = !lock->queue.first;
    if (fifo_take_or_queue(lock, self))
        return lock_done_after(0);
    bool spins = is_first && lock->owner->is_on_cpu && lock->spec->spin > 0;
    return spins ? lock_spin_for(lock->spec->spin) : lock_sleep();
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    switch (self->phase) {
    case PHASE_START:
        return lock_write_unwatched(world, lock, self);
    case PHASE_WRITTEN:
        if (!lock->owner) {
            lock->owner = self;
            return lock_done_after(0);
        }
        self->has_contended = true;
        return lock_pause(self, LOCK_SYSCALL, lock_syscall_time(world), PHASE_IN_KERNEL);
    case PHASE_IN_KERNEL:
        return wait_in_kernel(lock, self);
    case PHASE_WAITING: /* it has spun in vain */
        return lock_sleep();
    case PHASE_ROUSED:
        return lock_done_after(cache_reread(&world->cache, &lock->line, self->cpu, 0));
    }
    UNREACHABLE();
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return lock_write_unwatched(world, lock, self);
    if (self->phase == PHASE_WRITTEN && lock->queue.first)
        return lock_pause(self, LOCK_SYSCALL, lock_syscall_time(world), PHASE_IN_KERNEL);
    lock_rouse(world, fifo_pass_on(lock), 0);
    return lock_done_after(0);
}

const LockKind PI_LOCK = {
    .name = "pi",
    .summary = "glibc's priority-inheriting mutex: handed over in the kernel",
    .acquire = acquire,
    .release = release,
    .may_sleep = true,
    .default_spin_steps = 100000,
};
