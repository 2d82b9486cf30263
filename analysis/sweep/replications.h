/* What a run's replications say together, and whether there are enough of them. */
#pragma once

#include "results/results.h"

/* How many a run has before it is first looked at. */
uint32_t replications_at_first(const RunSpec *spec);

/* How many the run should have, going by those that it has. */
uint32_t replications_wanted(const RunSpec *spec, const Run *run);

/* Sets the run's throughput, interval and flaws, and sorts it. */
void replications_conclude(const Experiment *experiment, Run *run);

/* Half the 95% interval of the ratio of two runs' throughputs. Their replications had the same
 * random numbers, and so are compared in pairs. */
double replications_gain_ci95(const Run *changed, const Run *base);
