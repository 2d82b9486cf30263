#include "locks/race.h"

void race_start(LockWorld *world, Lock *lock, RaceDelay *delay) {
    if (lock->owner || (lock->chosen && lock->chosen->is_on_cpu))
        return;
    uint32_t count;
    lock->chosen = spinners_take_any(world, lock, &count);
    if (lock->chosen)
        lock_rouse(world, lock->chosen, delay(world, lock, lock->chosen, count));
}

LockStep race_try(Lock *lock, Contender *self) {
    if (lock->chosen == self)
        lock->chosen = NULL;
    if (!lock->owner) {
        lock->owner = self;
        return lock_done_after(0);
    }
    lock_wait_in(&lock->queue, self);
    return lock_spin_for(NEVER);
}
