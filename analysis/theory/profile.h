/* The study's Table 1: what a trace itself holds, as a run on one CPU with no waiting. */
#pragma once

#include "results/results.h"

/* Whether the model is one trace and nothing else, so that it needs no simulation. */
bool can_profile(const Model *model);

/* The run has a row for each lock of the model, in the model's order; a removed lock's has no
 * acquisitions. It must be freed either way. Returns false if memory runs out. */
bool profile_trace(const Model *model, Arena *arena, Run *run);
