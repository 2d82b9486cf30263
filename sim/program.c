#include "sim/program.h"

#include <stdlib.h>

#include "base/limits.h"

const char *const KERNEL_PATH_NAMES[] = {"interrupt", "wake", "dispatch", NULL};
const char *const PREFERENCE_NAMES[] = {"readers", "writers", "neither", NULL};
const char *const REUSE_NAMES[] = {"soon", "later", "shared", NULL};

Program *program_new(void) {
    Program *program = calloc(1, sizeof *program);
    if (program)
        program->rarest_op = 1;
    return program;
}

void program_free(Program *program) {
    if (!program)
        return;
    for (size_t path = 0; path < PATH_COUNT; path++)
        program_free(program->paths[path]);
    free(program->ops.items);
    free(program->distributions.items);
    free(program->lock_usage.items);
    free(program->entries.items);
    free(program->threads.items);
    free(program->pool_items.items);
    names_free(&program->pools);
    free(program->flows.items);
    free(program->reuses.items);
    free(program->routines.items);
    names_free(&program->routine_names);
    free(program->costs.items);
    free(program->other_costs.items);
    free(program->warnings.items);
    free(program->doubts.items);
    free(program->nesting_counts.items);
    number_map_free(&program->nestings);
    names_free(&program->locks);
    names_free(&program->sites);
    names_free(&program->signals);
    arena_free(&program->arena);
    free(program);
}

bool program_add(Program *program, OpCode code, uint32_t operand, uint32_t value, Error *error) {
    if (program->ops.count >= MAX_TRACE_OPS)
        return FAIL(error, ERROR_INPUT, "there are more events than the limit of %d",
                    MAX_TRACE_OPS);
    Op op = {.code = (uint8_t)code, .operand = operand & MAX_OPERAND, .value = value};
    /* A clone may start just after a commit, so the work there needs an op of its own. */
    const OpTraits *traits = &OP_TRAITS[code];
    program->last_op_is_open =
        traits->then_works && traits->effect != EFFECT_WORKS && traits->effect != EFFECT_COMMITS;
    return ARRAY_PUSH(program->ops, op) || FAIL_NO_MEMORY(error);
}

static bool encode_duration(Program *program, Distribution duration, uint32_t *value) {
    if (duration.shape == SHAPE_CONSTANT && round_ticks(duration.mean) < FIRST_DISTRIBUTION) {
        *value = (uint32_t)round_ticks(duration.mean);
        return true;
    }
    *value = FIRST_DISTRIBUTION + (uint32_t)program->distributions.count;
    return ARRAY_PUSH(program->distributions, duration);
}

bool program_add_timed(Program *program, OpCode code, Distribution duration, Error *error) {
    uint32_t value;
    if (!encode_duration(program, duration, &value))
        return FAIL_NO_MEMORY(error);
    if (code != OP_WORK || !program->last_op_is_open)
        return program_add(program, code, 0, value, error);
    program->ops.items[program->ops.count - 1].value = value;
    program->last_op_is_open = false;
    return true;
}

bool program_add_flow(Program *program, Flow flow, uint32_t *operand, Error *error) {
    if (program->flows.count >= MAX_OPERAND)
        return FAIL(error, ERROR_INPUT, "the traffic changes more often than the limit of %d times",
                    MAX_OPERAND);
    flow.first_reuse = (uint32_t)program->reuses.count;
    *operand = (uint32_t)program->flows.count + 1;
    return ARRAY_PUSH(program->flows, flow) || FAIL_NO_MEMORY(error);
}

bool program_add_entry(Program *program, uint32_t first_op, Error *error) {
    return ARRAY_PUSH(program->entries, first_op) || FAIL_NO_MEMORY(error);
}

static bool add_name(Names *names, uint32_t scope, const char *text, const char *what,
                     uint32_t *number, Error *error) {
    *number = names_add(names, scope, text);
    if (*number == NO_NAME)
        return FAIL_NO_MEMORY(error);
    if (*number >= MAX_OPERAND)
        return FAIL(error, ERROR_INPUT,
                    "there are more %s than the limit of %d; use a shorter trace", what,
                    MAX_OPERAND);
    return true;
}

bool program_lock(Program *program, const char *name, uint32_t *lock, Error *error) {
    if (!add_name(&program->locks, 0, name, "locks", lock, error))
        return false;
    if (*lock >= MAX_LOCKS)
        return FAIL(error, ERROR_INPUT, "there are more locks than the limit of %d", MAX_LOCKS);
    bool is_known = *lock < program->lock_usage.count;
    return is_known || ARRAY_PUSH(program->lock_usage, (LockUsage){0}) || FAIL_NO_MEMORY(error);
}

bool program_note_use(Program *program, uint32_t lock, OpCode code, Error *error) {
    LockUsage *usage = &program->lock_usage.items[lock];
    usage->is_line |= OP_TRAITS[code].effect == EFFECT_ACCESSES;
    usage->is_taken |= OP_TRAITS[code].effect == EFFECT_ACQUIRES;
    usage->is_read |= OP_TRAITS[code].is_shared;
    return !(usage->is_line && usage->is_taken) ||
           FAIL(error, ERROR_INPUT,
                "\"%s\" is used both as a lock and as a cache line; give each a name of its own",
                names_text(&program->locks, lock));
}

bool program_site(Program *program, uint32_t lock, const char *name, uint32_t *site, Error *error) {
    return add_name(&program->sites, lock, name, "pairs of a lock and a call site", site, error);
}

bool program_signal(Program *program, SignalType type, const char *name, uint32_t *signal,
                    Error *error) {
    return add_name(&program->signals, type, name, "events and barriers", signal, error);
}

bool program_pool(Program *program, const char *name, uint32_t *pool, Error *error) {
    return add_name(&program->pools, 0, name, "pools", pool, error);
}

uint32_t program_label(Program *program) {
    program->last_op_is_open = false;
    return (uint32_t)program->ops.count;
}
