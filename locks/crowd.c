#include "locks/crowd.h"

bool crowds_init(Crowds *crowds, const Topology *topology, uint32_t cpus, size_t locks,
                 Arena *arena) {
    size_t count = locks < cpus ? locks : cpus;
    size_t clusters = 0;
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        clusters =
            topology->places[cpu].cluster < clusters ? clusters : topology->places[cpu].cluster + 1;
    *crowds = (Crowds){topology, .places = ARENA_NEW(arena, uint16_t, cpus)};
    Crowd *all = ARENA_NEW(arena, Crowd, count);
    uint16_t *numbers = ARENA_NEW(arena, uint16_t, count * (2 * (size_t)cpus + 2 * clusters));
    for (size_t i = 0; all && numbers && i < count; i++) {
        uint16_t *own = numbers + i * (2 * (size_t)cpus + 2 * clusters);
        all[i] = (Crowd){.cpus = own,
                         own + cpus,
                         own + 2 * (size_t)cpus,
                         own + 2 * (size_t)cpus + clusters,
                         .next_spare = crowds->spare};
        crowds->spare = &all[i];
    }
    return crowds->places && all && numbers;
}

void crowd_join(Crowds *crowds, Crowd **crowd, uint32_t cpu) {
    if (!*crowd) {
        *crowd = crowds->spare;
        crowds->spare = crowds->spare->next_spare;
    }
    Crowd *own = *crowd;
    const Place *place = &crowds->topology->places[cpu];
    crowds->places[cpu] = (uint16_t)own->count;
    own->cpus[own->count++] = (uint16_t)cpu;
    if (own->by_core[place->core]++ > 0)
        return;
    own->cores++;
    own->pairs_in_clusters += own->by_cluster[place->cluster]++;
    own->pairs_in_sockets += own->by_socket[place->socket]++;
}

void crowd_leave(Crowds *crowds, Crowd **crowd, uint32_t cpu) {
    Crowd *own = *crowd;
    const Place *place = &crowds->topology->places[cpu];
    uint16_t last = own->cpus[--own->count];
    own->cpus[crowds->places[cpu]] = last;
    crowds->places[last] = crowds->places[cpu];
    if (--own->by_core[place->core] == 0) {
        own->cores--;
        own->pairs_in_clusters -= --own->by_cluster[place->cluster];
        own->pairs_in_sockets -= --own->by_socket[place->socket];
    }
    if (own->count == 0) {
        own->next_spare = crowds->spare;
        crowds->spare = own;
        *crowd = NULL;
    }
}
