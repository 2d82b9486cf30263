#include "sim/weights.h"

#include <math.h>

static bool ends_transaction(Op op) {
    return op.code == OP_END || (op.code == OP_COMMIT && (op.operand & COMMIT_MOVES_ON));
}

Weight weight_from(const Program *program, const Op *op) {
    Weight weight = {1, 1}; /* so that none is 0 */
    for (; !ends_transaction(*op); op++)
        weight = weight_add(weight, (Weight){program_ticks_of(program, *op), 1}, 1);
    return weight;
}

const Weights *weights_make(const Program *program, Arena *arena) {
    size_t count = program->entries.count;
    Weights *weights = ARENA_NEW(arena, Weights, 1);
    Weight *by_entry = ARENA_NEW(arena, Weight, count);
    if (!weights || !by_entry)
        return NULL;
    weights->by_entry = by_entry;
    for (size_t i = 0; i < count; i++) {
        by_entry[i] = weight_from(program, program->ops.items + program->entries.items[i]);
        weights->mean = weight_add(weights->mean, by_entry[i], 1 / (double)count);
    }
    return weights;
}

double weight_in_transactions(const Weights *weights, Weight done, double own_share) {
    return 1 / (own_share * weights->mean.ticks / fmax(done.ticks, 1) +
                (1 - own_share) * weights->mean.ops / fmax(done.ops, 1));
}
