/* Draws one excerpt of a long recording, by its plan. */
#pragma once

#include "base/random.h"
#include "sim/excerpt_plan.h"

/* The model as one replication runs it: with an excerpt in place of its trace if that suits, and
 * with time slices to match a sample's. NULL if memory runs out. */
const Model *excerpt_choose(const Model *whole, uint32_t cpus, LockTest *may_sleep, Random random, Arena *arena);
