/* How to replay one part in so many of a long recording, so that a run costs that much less.
 *
 * Each thread is divided into spans. An excerpt has a few of the blocks, at their full length. It
 * has every other span, shortened: the waits that tie threads together, and the holds that are too
 * rare or too long to leave to chance. A run of it is like the whole one on a faster clock. */
#pragma once

#include "sim/model.h"

typedef enum {
    SPAN_BLOCK,  /* ops that leave their thread holding what it held before */
    SPAN_ANCHOR, /* one op */
    SPAN_BORDER, /* one op that ties threads together, and so ends a stretch */
} SpanType;

typedef struct {
    uint32_t first_op, op_count;
    float work; /* in ticks, without any excess */
    SpanType type;
} Span;

/* An op of a block whose work is beyond `usual_work`, as when the program was interrupted. An
 * excerpt has its exact share of the excess, whichever blocks it draws. */
typedef struct {
    uint32_t op;
    bool is_in_hold;
} Outlier;

struct ExcerptPlan {
    uint32_t factor;
    uint32_t usual_work;
    uint32_t busy_threads; /* that have blocks to draw from */
    const Span *spans;
    const Outlier *outliers;
    size_t span_count, outlier_count;
    const bool *is_anchored; /* by the model's lock: an excerpt has all of its holds */
};

/* A stretch with fewer blocks than this for each excerpt is replayed as its work alone. */
enum { FEWEST_BLOCKS_IN_STRETCH = 4 };

/* Leaves `*plan` NULL if the model's one trace is short, or if excerpts would misrepresent it.
 * Returns false if memory runs out. */
bool excerpt_plan_make(const Model *model, Arena *arena, const ExcerptPlan **plan);

typedef bool LockTest(const LockSpec *lock);

/* Whether the model has a plan that holds on so many CPUs. None does if threads that spin must take
 * turns at the CPUs: in a convoy each acquisition costs a slice, and slices are shortened too. */
bool excerpts_suit(const Model *model, uint32_t cpus, LockTest *may_sleep);

/* Whether the model replays a sample whose slices may shrink with it, by the same rule. */
bool sample_has_short_slices(const Model *model, uint32_t cpus, LockTest *may_sleep);
