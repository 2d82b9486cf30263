#include "locks/optimistic.h"

#include "locks/spinners.h"

LockStep optimistic_write(LockWorld *world, Lock *lock, Contender *self) {
    const Contender *head = lock->queue.first;
    Spinners watcher = {0};
    if (head)
        watcher = (Spinners){
            1, .farthest = topology_transfer(&world->cache.topology, head->cpu, self->cpu)};
    return lock_write_in(world, lock, self, watcher);
}

void optimistic_rouse_head(LockWorld *world, Lock *lock) {
    Contender *head = wait_queue_pop(&lock->queue);
    if (head)
        lock_rouse(world, head, cache_reread(&world->cache, &lock->line, head->cpu, 0));
}

void optimistic_on_switch(LockWorld *world, Lock *lock, Contender *contender) {
    if (!contender->is_on_cpu) {
        for (Contender **link = &lock->queue.first; *link; link = &(*link)->next) {
            if (*link == contender) {
                lock_rouse(world, wait_queue_unlink(&lock->queue, link), 0);
                break;
            }
        }
    }
    if (!lock->owner)
        optimistic_rouse_head(world, lock);
    while (lock->owner && !lock->owner->is_on_cpu && lock->queue.first)
        optimistic_rouse_head(world, lock);
}
