/* Finds threads that can never go on, and says who holds what and waits for what. */
#pragma once

#include "cpu/state.h"

/* Sets the error and returns true if some threads wait for each other, or all wait for something.
 * Other threads may still be making progress. */
bool deadlock_find(Simulation *sim);

/* Sets the error for a run that has no event left. */
void deadlock_report_standstill(Simulation *sim);

/* Appends a line for each thread that is waiting. */
void deadlock_list_waiters(Simulation *sim);
