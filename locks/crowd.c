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

static Ticks longer(Ticks a, Ticks b) {
    return a > b ? a : b;
}

/* The line visits the cores in any order, so each leg is the mean transfer between two of them. */
Spinners crowd_seen_from(const Topology *topology, const Crowd *crowd, uint32_t viewer) {
    const Machine *machine = topology->machine;
    const Place *place = &topology->places[viewer];
    uint32_t own = crowd->by_core[place->core] > 0;
    uint32_t others = crowd->cores - own;
    if (others == 0)
        return (Spinners){0};
    uint32_t in_cluster = crowd->by_cluster[place->cluster] - own;
    uint32_t in_socket = crowd->by_socket[place->socket] - own;
    Ticks farthest = longer(longer(in_cluster > 0 ? machine->line_transfer : 0,
                                   in_socket > in_cluster ? machine->cluster_transfer : 0),
                            others > in_socket ? machine->socket_transfer : 0);
    double near = crowd->pairs_in_clusters + (own ? 0 : in_cluster);
    double local = crowd->pairs_in_sockets + (own ? 0 : in_socket);
    double all = others * (others + 1.0) / 2;
    double sum = near * (double)machine->line_transfer +
                 (local - near) * (double)machine->cluster_transfer +
                 (all - local) * (double)machine->socket_transfer;
    return (Spinners){others, farthest, round_ticks(2 * sum / (others + 1))};
}
