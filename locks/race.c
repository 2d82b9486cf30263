#include "locks/race.h"

void race_start(LockWorld *world, Lock *lock, RaceDelay *delay) {
    if (lock->owner || (lock->chosen && lock->chosen->is_on_cpu))
        return;
    lock->chosen = spinners_any(world, lock);
    if (lock->chosen)
        lock_rouse(world, lock->chosen, delay(world, lock, lock->chosen, lock->crowd->count));
}

LockStep race_try(LockWorld *world, Lock *lock, Contender *self) {
    if (lock->chosen == self)
        lock->chosen = NULL;
    if (!lock->owner) {
        lock->owner = self;
        return lock_done_after(0);
    }
    return spinners_watch(world, lock, self, NEVER);
}
