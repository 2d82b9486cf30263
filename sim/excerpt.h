/* Draws one excerpt of a long recording, by its plan. */
#pragma once

#include "base/random.h"
#include "sim/excerpt_plan.h"

/* A copy of a model that has a plan, with an excerpt in place of its trace. NULL if memory runs
 * out. */
const Model *excerpt_draw(const Model *whole, LockTest *may_sleep, Random random, Arena *arena);

/* The model with all of its trace. If that is a sample already, its time slices are an excerpt's.
 * NULL if memory runs out. */
const Model *excerpt_of_all(const Model *whole, uint32_t cpus, LockTest *may_sleep, Arena *arena);
