#include "locks/spinners.h"

HOT_INLINE Spinners survey(LockWorld *world, const Lock *lock, const Contender *viewer) {
    const Topology *topology = &world->cache.topology;
    Spinners crowd = {0};
    if (!lock->queue.first)
        return crowd;
    uint64_t mark = ++world->last_mark;
    world->core_marks[topology->places[viewer->cpu].core] = mark;
    uint32_t previous = viewer->cpu;
    double tour = 0;
    for (const Contender *spinner = lock->queue.first; spinner; spinner = spinner->next) {
        uint64_t *core_mark = &world->core_marks[topology->places[spinner->cpu].core];
        if (!spinner->is_on_cpu || *core_mark == mark)
            continue;
        *core_mark = mark;
        Ticks distance = topology_transfer(topology, spinner->cpu, viewer->cpu);
        crowd.cores++;
        crowd.farthest = distance > crowd.farthest ? distance : crowd.farthest;
        tour += (double)topology_transfer(topology, previous, spinner->cpu);
        previous = spinner->cpu;
    }
    crowd.tour = round_ticks(tour);
    return crowd;
}

Spinners spinners_crowd(LockWorld *world, const Lock *lock, const Contender *viewer) {
    return survey(world, lock, viewer);
}

double spinners_cores(LockWorld *world, const Lock *lock, const Contender *viewer) {
    return survey(world, lock, viewer).cores;
}

Contender *spinners_take_any(LockWorld *world, Lock *lock, uint32_t *count) {
    *count = 0;
    for (const Contender *spinner = lock->queue.first; spinner; spinner = spinner->next)
        *count += spinner->is_on_cpu;
    uint32_t to_skip = *count > 1 ? random_below(&world->cache.random, *count) : 0;
    for (Contender **link = &lock->queue.first; *link; link = &(*link)->next)
        if ((*link)->is_on_cpu && to_skip-- == 0)
            return wait_queue_unlink(&lock->queue, link);
    return NULL;
}
