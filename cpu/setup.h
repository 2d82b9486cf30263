/* Builds a simulation's CPUs, locks and threads from a model, as they stand at time 0. */
#pragma once

#include "cpu/state.h"

/* `sim` has its experiment, run and error set. Returns false if memory runs out. */
bool setup_simulation(Simulation *sim, uint32_t replication);
