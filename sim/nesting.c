#include "sim/nesting.h"

#include <string.h>

#include "base/limits.h"

/* A lock is usually taken under the same one as last time, which saves the search. */
static bool count_nesting(Program *program, uint32_t outer, uint32_t inner) {
    uint32_t *number = &program->lock_usage.items[inner].last_nesting;
    uint64_t pair = key_of_pair(outer, inner);
    if (*number >= program->nestings.keys.count || program->nestings.keys.items[*number] != pair)
        *number = number_map_add(&program->nestings, pair);
    if (*number == NO_NUMBER ||
        (*number == program->nesting_counts.count && !ARRAY_PUSH(program->nesting_counts, 0)))
        return false;
    program->nesting_counts.items[*number]++;
    return true;
}

/* Returns whether it was the last one taken. */
static bool forget_hold(uint32_t *held, size_t *count, uint32_t lock) {
    size_t place = --*count;
    while (place > 0 && held[place] != lock)
        place--;
    if (place < *count)
        memmove(held + place, held + place + 1, (*count - place) * sizeof *held);
    return place == *count;
}

/* Holds enclose whole branches and loops, so the ops can be read straight through. */
bool program_find_nestings(Program *program, Error *error) {
    uint32_t held[MAX_HELD_LOCKS];
    size_t count = 0;
    for (size_t i = 0; i < program->ops.count; i++) {
        Op op = program->ops.items[i];
        if (op.code == OP_RELEASE && count > 0 &&
            !forget_hold(held, &count, names_scope(&program->sites, op.operand)))
            program->ops.items[i].code = OP_RELEASE_BENEATH;
        if (op_effect(op) != EFFECT_ACQUIRES && op_effect(op) != EFFECT_ACCESSES)
            continue;
        uint32_t lock = names_scope(&program->sites, op.operand);
        program->lock_usage.items[lock].acquiring_ops++;
        if (count > 0 && !count_nesting(program, held[count - 1], lock))
            return FAIL_NO_MEMORY(error);
        if (op_effect(op) == EFFECT_ACQUIRES)
            held[count++] = lock;
    }
    return true;
}
