/* The simulated lock monitor: when measuring begins and ends, and its record for each interval. */
#pragma once

#include "cpu/state.h"

/* Starts the warm-up, if there is one. */
void measure_init(Simulation *sim);

/* To be called when `commits_to_milestone` reaches 0. */
void measure_milestone(Simulation *sim);

/* Lets the next commit end the warm-up, or the run, if it has used up its budget of events. */
void measure_mind_budget(Simulation *sim);

void measure_next_interval(Simulation *sim);

/* Completes the run's results, and stops it. */
void measure_end(Simulation *sim);

uint64_t measure_commits(const Simulation *sim);
