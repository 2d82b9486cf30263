/* Stops a run that keeps having events but will never finish. */
#pragma once

#include "cpu/state.h"

/* Notes that some events have passed. Now and then it takes a look, and may stop the run. */
void watchdog_count(Simulation *sim, uint32_t events);
