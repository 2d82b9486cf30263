/* From a recording to an answer: the sweep, the range of its speed-up, and the advice. */
#pragma once

#include "analysis/sweep/sweep.h"

/* The first two of those. */
bool sweep_and_judge(const Scenario *scenario, SweepOptions options, Results *results,
                     Error *error);

/* `on_stage` is told what it goes on to do after the sweep. */
bool predict_from(const Scenario *scenario, SweepOptions options, void (*on_stage)(const char *),
                  Results *results, Error *error);
