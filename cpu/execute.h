/* The hot loop: CPUs executing ops. */
#pragma once

#include "cpu/state.h"

/* Handles CPU events up to `pause_after`, at most `budget` of them. Returns how many. */
uint32_t execute_events(Simulation *sim, uint32_t budget);
