/* A workload's own figures, and what queueing theory predicts from them. */
#pragma once

#include "analysis/sweep/sweep.h"

/* Uses the base variant. A trace is read as it stands; any other workload is run on one CPU. */
bool analyze(const Scenario *scenario, SweepOptions options, Results *results, Error *error);
