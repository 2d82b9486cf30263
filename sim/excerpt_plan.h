/* Decides whether a long trace is replayed in excerpts, and how short those are. A run of one is
 * like the whole one on a faster clock. */
#pragma once

#include "sim/model.h"

/* Replications take these in turn. */
enum { EXCERPT_COUNT = 4 };

struct ExcerptPlan {
    uint32_t factor;
    uint32_t busy_threads;   /* that are long enough to be shortened */
    const bool *is_anchored; /* by the model's lock: an excerpt has all of its holds */
    const Program *excerpts[EXCERPT_COUNT];
};

/* Leaves `*plan` NULL if the model's one trace is short, or if excerpts would misrepresent it.
 * Returns false if memory runs out. */
bool excerpt_plan_make(const Model *model, Arena *arena, const ExcerptPlan **plan);
