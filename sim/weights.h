/* What each of a trace's transactions is worth in average ones. A short run of clones that counts
 * by these depends far less on whether it happened to draw the long ones. */
#pragma once

#include "sim/program.h"

/* Time on its own follows a transaction's work, and time lost to others follows its ops. */
typedef struct {
    double ticks, ops;
} Weight;

typedef struct Weights {
    const Weight *by_entry;
    Weight mean;
} Weights;

/* NULL if memory runs out. */
const Weights *weights_make(const Program *program, Arena *arena);

/* Of what is left of a transaction, from this op on. */
Weight weight_from(const Program *program, const Op *op);

static inline Weight weight_add(Weight sum, Weight more, double times) {
    return (Weight){sum.ticks + times * more.ticks, sum.ops + times * more.ops};
}

/* How many average transactions would have taken as long, in a run where `own_share` of the
 * threads' time followed their work. */
double weight_in_transactions(const Weights *weights, Weight done, double own_share);
