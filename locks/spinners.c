#include "locks/spinners.h"

void spinners_note_switch(LockWorld *world, Contender *contender) {
    if (contender->is_on_cpu) {
        crowd_join(&world->crowds, contender->watched, contender->cpu);
        world->on_cpus[contender->cpu] = contender;
    } else {
        crowd_leave(&world->crowds, contender->watched, contender->cpu);
    }
}

LockStep spinners_watch(LockWorld *world, Lock *lock, Contender *self, Ticks patience) {
    self->phase = PHASE_WAITING;
    self->has_contended = true;
    self->watched = &lock->crowd;
    spinners_note_switch(world, self);
    return lock_spin_for(patience);
}

void spinners_stop_watching(LockWorld *world, Contender *contender) {
    if (contender->is_on_cpu)
        crowd_leave(&world->crowds, contender->watched, contender->cpu);
    contender->watched = NULL;
}

Contender *spinners_any(LockWorld *world, const Lock *lock) {
    const Crowd *crowd = lock->crowd;
    if (!crowd)
        return NULL;
    return world->on_cpus
        [crowd->cpus[crowd->count > 1 ? random_below(&world->cache.random, crowd->count) : 0]];
}
