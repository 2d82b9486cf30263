/* Tries changes to the locks that matter, and ranks them by what they gain. */
#pragma once

#include "analysis/sweep/sweep.h"

typedef enum { ADVICE_THOROUGH, ADVICE_QUICK } AdviceDepth;

/* Adds advice for the base variant's largest CPU count. Results with no runs get that run too, and
 * must have room for it. */
bool advise(const Scenario *scenario, SweepOptions options, AdviceDepth depth, Results *results,
            Error *error);
