/* How evenly each lock's acquisitions fall on the threads that want it. */
#pragma once

#include "cpu/state.h"

/* Gives each site its counters, which needs the sites made. Returns false if memory runs out. */
bool fairness_init(Simulation *sim);

void fairness_reset(Simulation *sim);
void fairness_collect(Simulation *sim);
