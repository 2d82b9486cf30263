/* A sleeping reader-writer lock, like glibc's pthread_rwlock_t up to 2.24. A small guard lock
 * protects its counts, so entering and leaving each write its line twice, and under contention each
 * write has to fetch it. It leaves out sleeping on the guard itself. Later glibcs need one write,
 * so there readers alone cost what they do under rwspin. */
#include "locks/rw.h"

static LockStep update_under_guard(LockWorld *world, Lock *lock, Contender *self) {
    Cache *cache = &world->cache;
    Ticks unlock = cache_write_cost(cache);
    if (lock->line.written_at > cache->now) /* the others that want the guard take its line away */
        unlock += topology_transfer(&cache->topology, lock->line.writer, self->cpu);
    Ticks delay = cache_write(cache, &lock->line, self->cpu, (Spinners){0});
    cache_occupy(&lock->line, unlock);
    return lock_pause(self, LOCK_STALL, delay + unlock, PHASE_WRITTEN);
}

static LockStep acquire(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_ROUSED && rw_hands_over(lock))
        return lock_done_after(0);
    if (self->phase != PHASE_WRITTEN)
        return update_under_guard(world, lock, self);
    return rw_enter(lock, self) ? lock_done_after(0) : lock_sleep();
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    if (self->phase == PHASE_START)
        return update_under_guard(world, lock, self);
    WaitQueue next;
    rw_leave(lock, self, false, &next);
    Ticks call = next.first ? lock_syscall_time(world) : 0;
    while (next.first)
        lock_rouse(world, wait_queue_pop(&next), 0);
    return lock_done_after(call);
}

const LockKind RWSUSPEND_LOCK = {
    .name = "rwsuspend",
    .summary = "readers share it, waiters sleep; `prefer` says who goes first",
    .acquire = acquire,
    .release = release,
    .may_sleep = true,
    .admits_readers = true,
};
