/* The model that a replication runs, if its trace is a sample or is replayed in excerpts. */
#pragma once

#include "sim/excerpt_plan.h"

typedef bool LockTest(const LockSpec *lock);

/* Whether the model has a plan that holds on so many CPUs. None does if threads that spin must take
 * turns at the CPUs: in a convoy each acquisition costs a slice, and slices are shortened too. */
bool excerpts_suit(const Model *model, uint32_t cpus, LockTest *may_sleep);

/* A copy of a model that has a plan, with an excerpt in place of its trace. NULL if memory runs
 * out. */
const Model *model_of_excerpt(const Model *whole, uint32_t replication, LockTest *may_sleep,
                              Arena *arena);

/* The model with all of its trace. If that is a sample already, its time slices are an excerpt's.
 * NULL if memory runs out. */
const Model *model_of_whole(const Model *whole, uint32_t cpus, LockTest *may_sleep, Arena *arena);
