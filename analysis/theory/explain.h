/* Finds by experiment why a simulation's waits differ from queueing theory's. */
#pragma once

#include "analysis/sweep/sweep.h"

/* The results have the base run, a variant for each experiment, and the findings. */
bool explain(const Scenario *scenario, SweepOptions options, Results *results, Error *error);
