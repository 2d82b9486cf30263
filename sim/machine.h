/* The simulated hardware, and what its operating system's basic actions cost. docs/machines.md
 * describes each field under the same name. */
#pragma once

#include <stdbool.h>

#include "sim/ticks.h"

typedef enum { FILL_SIBLINGS, FILL_CORES, FILL_SOCKETS } FillOrder;
typedef enum { EXTEND_SOCKETS, EXTEND_CORES } Extension;

/* The name of the machine that has a recording's own costs. */
#define RECORDED_MACHINE "as recorded"

/* The preset that takes its place beyond the CPUs that the host had. */
#define USUAL_SERVER "server"

typedef struct {
    const char *name;
    bool is_changed; /* from the preset or file of that name */
    double step_ns, core_speed;

    uint64_t sockets, smt;
    uint64_t cores;         /* in a socket; 0 for as many as the CPU count needs */
    uint64_t cluster_cores; /* that share a cache; 0 for the whole socket */
    FillOrder fill;
    Extension extend;
    double smt_slowdown;

    Ticks sibling_transfer, line_transfer, cluster_transfer, socket_transfer;
    double transfer_occupancy;
    Ticks line_read, line_stay, store_slack, atomic_cost, far_atomic;

    /* These three are in bytes, or bytes a second, and are 0 if they set no limit. */
    double memory_bandwidth, core_bandwidth, cache_size;
    uint64_t memory_domains;

    Ticks lock_cost, syscall_cost, wake_cost, ipi_latency, context_switch;
    Ticks local_wake_cost; /* when no CPU is free to be called; at most wake_cost */
} Machine;

/* A real machine's costs vary from moment to moment. */
typedef struct {
    Machine usual, cheap, dear;
    uint32_t cpus; /* that it has */
} CostRange;

typedef struct {
    const char *key;
    double nanoseconds;
} NamedCost;

/* A trace of version 1 can only have the first few. */
enum { FIRST_VERSION_COST_COUNT = 8, MEASURED_COST_COUNT = 10 };

/* The costs that hold whatever the topology, under their keys. */
void list_measured_costs(const Machine *machine, NamedCost costs[MEASURED_COST_COUNT]);
