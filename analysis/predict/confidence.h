/* The one judge of how far a recording's results can be trusted. Both functions work on the base
 * variant. */
#pragma once

#include "analysis/sweep/sweep.h"

/* Replays the hopeful and the gloomy reading of its doubts, on the most CPUs. That gives the range
 * of the speed-up, and a range that is too wide lowers the confidence. */
bool judge_doubts(const Scenario *scenario, SweepOptions options, Results *results, Error *error);

/* Predicts what was measured. A prediction that is far out lowers the confidence. */
bool judge_by_real_run(const Scenario *scenario, SweepOptions options, RealityCheck check,
                       Results *results, Error *error);
