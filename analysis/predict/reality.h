/* Sets a recording's prediction beside what is known of the real machine. Both work on the base
 * variant of a finished sweep. */
#pragma once

#include "analysis/sweep/sweep.h"

/* Gives the speed-up on the most CPUs at the cheapest and the dearest costs that the recording's
 * calibration met, if those change it. */
bool add_speedup_range(const Scenario *scenario, SweepOptions options, Results *results,
                       Error *error);

/* Predicts what was measured. A prediction that is far out lowers the confidence. */
bool add_reality_check(const Scenario *scenario, SweepOptions options, RealityCheck check,
                       Results *results, Error *error);
