/* Dice and Kogan's compact NUMA-aware lock: an MCS lock that passes over waiters on other sockets.
 * They keep their order, and get their turn when no local thread waits, or by a draw of one in
 * 65,536. It leaves out the time that the holder takes to search the queue. */
#include "locks/mcs.h"

enum { HAND_OVERS_PER_TURN = 65536 };

static Contender **first_on_own_socket(LockWorld *world, Lock *lock, const Contender *self) {
    const Place *places = world->cache.topology.places;
    if (random_below(&world->cache.random, HAND_OVERS_PER_TURN) > 0)
        for (Contender **link = &lock->queue.first; *link; link = &(*link)->next)
            if (places[(*link)->cpu].socket == places[self->cpu].socket)
                return link;
    return &lock->queue.first;
}

static LockStep release(LockWorld *world, Lock *lock, Contender *self) {
    return mcs_release_to(world, lock, self, first_on_own_socket);
}

const LockKind CNA_LOCK = {
    .name = "cna",
    .summary = "queue lock that prefers waiters on its own socket",
    .acquire = mcs_acquire,
    .release = release,
};
