#include "script/nestings.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    uint32_t inner, outer;
    double count;
} Pair;

typedef struct {
    Pair *pairs;
    size_t count;
    double *acquisitions; /* by lock; NAN if a scenario's ops take it, whose order is random */
} Gathered;

static void gather(Script *script, const Model *model, const LinkedProgram *code,
                   Gathered *gathered) {
    const Program *program = code->program;
    uint32_t *rows = SCRATCH_NEW(script, uint32_t, program->lock_usage.count);
    for (uint32_t site = 0; site < names_count(&program->sites); site++)
        rows[names_scope(&program->sites, site)] = model->sites[code->sites[site]].lock;
    for (size_t lock = 0; lock < program->lock_usage.count; lock++) {
        double count = program->lock_usage.items[lock].acquiring_ops;
        if (count > 0)
            gathered->acquisitions[rows[lock]] += program->threads.count > 0 ? count : NAN;
    }
    for (size_t i = 0; i < program->nestings.keys.count; i++) {
        uint64_t pair = program->nestings.keys.items[i];
        Pair found = {rows[(uint32_t)pair], rows[pair >> 32], program->nesting_counts.items[i]};
        if (!model->locks[found.outer].is_removed)
            gathered->pairs[gathered->count++] = found;
    }
}

static int compare_pairs(const void *left, const void *right) {
    const Pair *a = left;
    const Pair *b = right;
    uint64_t first = key_of_pair(a->inner, a->outer);
    uint64_t second = key_of_pair(b->inner, b->outer);
    return (first > second) - (first < second);
}

void link_nestings(Script *script, const Model *model, LockSpec *locks) {
    size_t most = 0;
    for (size_t i = 0; i < model_program_count(model); i++)
        if (model_program(model, i)->program)
            most += model_program(model, i)->program->nestings.keys.count;
    Gathered gathered = {SCRATCH_NEW(script, Pair, most),
                         .acquisitions = SCRATCH_NEW(script, double, model->lock_count)};
    for (size_t i = 0; i < model_program_count(model); i++)
        if (model_program(model, i)->program)
            gather(script, model, model_program(model, i), &gathered);
    qsort(gathered.pairs, gathered.count, sizeof(Pair), compare_pairs);
    NamedAmount *next = KEPT_NEW(script, NamedAmount, gathered.count);
    for (const Pair *pair = gathered.pairs; pair < gathered.pairs + gathered.count; pair++) {
        NamedAmounts *outers = &locks[pair->inner].nested_in;
        if (outers->count == 0)
            outers->items = next;
        if (outers->count++ > 0 && pair[-1].outer == pair->outer)
            outers->count--;
        else
            next++->name = locks[pair->outer].name;
        next[-1].amount += pair->count / gathered.acquisitions[pair->inner];
    }
}
