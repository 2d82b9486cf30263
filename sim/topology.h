/* Where each simulated CPU is, and what it costs to move a cache line between two. */
#pragma once

#include "base/memory.h"
#include "sim/machine.h"

#define NO_CPU UINT32_MAX

enum { DISTANCES = 5, ADDRESS_BITS = 15 };

/* Cores, clusters and memory domains are numbered across the whole machine. */
typedef struct {
    uint32_t core, cluster, socket, domain;
    uint32_t next_sibling; /* a ring; a CPU alone on its core points to itself */
} Place;

typedef struct {
    const Machine *machine;
    Place *places;                      /* by CPU */
    uint32_t core_count, cluster_count; /* in use */
    uint32_t domain_count;              /* up to the last in use */
    uint64_t *addresses; /* by CPU: its socket, cluster, core and number, above one spare bit */
    Ticks transfers[DISTANCES];
    bool spans_sockets, has_siblings;
} Topology;

typedef struct {
    uint32_t sockets, cores;
} MachineSize;

/* The machine's own size, or what it grows to for more CPUs than it has. */
MachineSize machine_size_for(const Machine *machine, uint32_t cpus);

bool topology_init(Topology *topology, const Machine *machine, uint32_t cpus, Arena *arena);

/* How many of their CPU, core, cluster and socket differ. A line that no CPU has had yet is at no
 * distance. */
HOT_INLINE size_t topology_distance(const Topology *topology, uint32_t from, uint32_t to) {
    if (UNLIKELY(from == NO_CPU))
        return 0;
    uint64_t difference = topology->addresses[from] ^ topology->addresses[to];
    return (size_t)(63 - __builtin_clzll(difference | 1) + ADDRESS_BITS - 1) / ADDRESS_BITS;
}

HOT_INLINE Ticks topology_transfer(const Topology *topology, uint32_t from, uint32_t to) {
    return topology->transfers[topology_distance(topology, from, to)];
}
