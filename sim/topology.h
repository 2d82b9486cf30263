/* Where each simulated CPU is, and what it costs to move a cache line between two. */
#pragma once

#include "base/memory.h"
#include "sim/machine.h"

#define NO_CPU UINT32_MAX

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
    bool spans_sockets, has_siblings;
} Topology;

typedef struct {
    uint32_t sockets, cores;
} MachineSize;

/* The machine's own size, or what it grows to for more CPUs than it has. */
MachineSize machine_size_for(const Machine *machine, uint32_t cpus);

bool topology_init(Topology *topology, const Machine *machine, uint32_t cpus, Arena *arena);

/* A line that no CPU has had yet comes for free. */
static inline Ticks topology_transfer(const Topology *topology, uint32_t from, uint32_t to) {
    if (from == to || from == NO_CPU)
        return 0;
    const Place *a = &topology->places[from];
    const Place *b = &topology->places[to];
    const Machine *machine = topology->machine;
    if (a->socket != b->socket)
        return machine->socket_transfer;
    if (a->cluster != b->cluster)
        return machine->cluster_transfer;
    return a->core != b->core ? machine->line_transfer : machine->sibling_transfer;
}
