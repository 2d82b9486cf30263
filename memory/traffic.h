/* Memory's bandwidth and the caches' capacity: how much of a flow reaches the memory, and how much
 * work is stretched as the memory fills. docs/memory.md has the model and its errors. */
#pragma once

#include <stddef.h>

#include "sim/flow.h"
#include "sim/topology.h"

/* A flow on one machine, for each tick of its work as it was timed. */
typedef struct {
    double fetched, written; /* bytes */
    double stretch;     /* of that work on an idle machine, by what misses here and hit there */
    double crowded_out; /* the part of that stretch which one CPU would not have */
} Demand;

typedef struct {
    const Topology *topology;
    uint32_t cpus;
    double host_cache; /* in bytes, of the machine that timed the work; 0 if it is not known */
    double scale;      /* on all traffic */
} DemandSetting;

Demand demand_of(const Flow *flow, const Reuse *reuses, uint32_t sharers, DemandSetting setting);

/* Bytes a tick; 0 if there is no limit. */
double domain_bandwidth(const Machine *machine);

/* Each pull is the share of a domain's bandwidth that one CPU would take if it were alone. Returns
 * the delay: a CPU's work then takes 1 + pull * delay times as long. */
double domain_delay(const double *pulls, size_t count);

static inline double cube(double number) {
    return number * number * number;
}
