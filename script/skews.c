#include "script/skews.h"

#include <math.h>
#include <string.h>

#include "sim/skew.h"

typedef struct {
    double *loads, *skews; /* by member */
} Family;

static int compare_loads(const void *left, const void *right) {
    return ORDER_OF(*(const double *)left, *(const double *)right);
}

static void add_excess(Script *script, Family family, uint32_t members) {
    double *sorted =
        memcpy(SCRATCH_NEW(script, double, members), family.loads, members * sizeof(double));
    qsort(sorted, members, sizeof *sorted, compare_loads);
    double usual = sorted[(members - 1) / 2];
    for (uint32_t i = 0; i < members; i++)
        family.skews[i] = fmax(family.skews[i], skew_of(family.loads[i], usual));
}

static void add_program(Script *script, const Model *model, const LinkedProgram *code,
                        Family *families) {
    const Program *program = code->program;
    bool *is_counted = SCRATCH_NEW(script, bool, names_count(&program->locks));
    for (uint32_t site = 0; site < names_count(&program->sites); site++) {
        uint32_t own_number = names_scope(&program->sites, site);
        const LockUsage *usage = &program->lock_usage.items[own_number];
        uint32_t row = model->sites[code->sites[site]].lock;
        uint32_t members = model->locks[row].members;
        if (is_counted[own_number] || (members == 1 && usage->skew == 0))
            continue;
        is_counted[own_number] = true;
        if (!families[row].loads)
            families[row] =
                (Family){SCRATCH_NEW(script, double, members), KEPT_NEW(script, double, members)};
        if (!program->was_examined) /* else the recorder, which saw the addresses, has said */
            families[row].loads[code->members[site]] += usage->acquiring_ops;
        families[row].skews[code->members[site]] = usage->skew;
    }
}

void link_skews(Script *script, const Model *model, LockSpec *locks) {
    Family *families = SCRATCH_NEW(script, Family, model->lock_count);
    for (uint32_t i = 0; i < model->group_count; i++)
        add_program(script, model, &model->groups[i].code, families);
    for (uint32_t row = 0; row < model->lock_count; row++) {
        if (!families[row].loads)
            continue;
        add_excess(script, families[row], locks[row].members);
        for (uint32_t i = 0; i < locks[row].members; i++)
            if (families[row].skews[i] > 0)
                locks[row].skews = families[row].skews;
    }
}
