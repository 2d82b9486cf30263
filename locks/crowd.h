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

/* Leaves out the viewer's own core. */
Spinners crowd_seen_from(const Topology *topology, const Crowd *crowd, uint32_t viewer);
