/* One replication of one experiment. Simulations share nothing that changes, so any number can run
 * at once. */
#pragma once

#include <stdatomic.h>

#include "results/observer.h"
#include "results/results.h"

typedef struct {
    uint32_t replication;
    const Observer *observer;              /* optional */
    const atomic_bool *cancel, *interrupt; /* optional: either makes it fail soon after it is set */
} SimulationOptions;

/* Fills `run`, which is not yet sorted and has no throughput. Leaves it empty on failure. */
bool simulate(const Experiment *experiment, SimulationOptions options, Run *run, Error *error);
