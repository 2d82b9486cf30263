/* Draws one excerpt of a long recording, by its plan. */
#pragma once

#include "base/random.h"
#include "sim/excerpt_plan.h"

/* A copy of a model that has a plan, with an excerpt in place of its trace. NULL if memory runs
 * out. */
const Model *excerpt_draw(const Model *whole, LockTest *may_sleep, Random random, Arena *arena);
