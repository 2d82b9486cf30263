/* The threads that spin on a lock's own line, and are on a CPU. Every question about them takes the
 * same time, however many they are. */
#pragma once

#include "memory/cache.h"

typedef struct Crowd {
    uint32_t count, cores;
    uint16_t *cpus; /* in no order */
    /* How many of its CPUs each core has, and how many of its cores each cluster and socket has. */
    uint16_t *by_core, *by_cluster, *by_socket;
    uint32_t pairs_in_clusters, pairs_in_sockets; /* of its cores */
    struct Crowd *next_spare;
} Crowd;

/* Only a lock with spinners has a crowd, so they are lent out. */
typedef struct {
    const Topology *topology;
    Crowd *spare;
    uint16_t *places; /* by CPU: where it is among its crowd's */
} Crowds;

/* Makes enough for that many locks. Returns false if memory runs out. */
bool crowds_init(Crowds *crowds, const Topology *topology, uint32_t cpus, size_t locks,
                 Arena *arena);

/* `*crowd` is NULL while it is empty. */
void crowd_join(Crowds *crowds, Crowd **crowd, uint32_t cpu);
void crowd_leave(Crowds *crowds, Crowd **crowd, uint32_t cpu);

static inline Ticks longer_of(Ticks a, Ticks b) {
    return a > b ? a : b;
}

/* Leaves out the viewer's own core. The line visits the cores in any order, so each leg is the mean
 * transfer between two of them. */
HOT_INLINE Spinners crowd_seen_from(const Topology *topology, const Crowd *crowd, uint32_t viewer) {
    const Machine *machine = topology->machine;
    const Place *place = &topology->places[viewer];
    uint32_t own = crowd->by_core[place->core] > 0;
    uint32_t others = crowd->cores - own;
    if (others == 0)
        return (Spinners){0};
    uint32_t in_cluster = crowd->by_cluster[place->cluster] - own;
    uint32_t in_socket = crowd->by_socket[place->socket] - own;
    Ticks farthest = longer_of(longer_of(in_cluster > 0 ? machine->line_transfer : 0,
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
