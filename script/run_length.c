#include "script/run_length.h"
#include "sim/excerpt_plan.h"

#include <math.h>

/* A default replication aims at this many ops, which take a few hundredths of a second. */
static const double USUAL_OPS = 600000;
static const double ENOUGH_TRANSACTIONS = 30000;

/* What ops cost in events is only known in the run, so that has a budget too. */
enum { EVENT_BUDGET = 800000 };

enum { USUAL_MAX_REPLICATIONS = 1000 };

/* Excerpts are drawn until the interval is this narrow, or they have cost as much as the whole. */
static const double PRECISION_OF_EXCERPTS = 0.02;

/* A run that counts by weight is so many times shorter than a usual one. */
enum { SHORTENING = 4, WEIGHED_REPLICATIONS = 6 };

/* Of the threads that loop and are measured. */
typedef struct {
    double threads;
    double ops; /* per transaction */
    double rarest_op;
    bool has_recorded; /* a warm-up would swallow such a group */
} Load;

static Load load_of(const Model *model, uint32_t cpus) {
    Load load = {.rarest_op = 1};
    for (const Group *group = model->groups; group < model->groups + model->group_count; group++) {
        load.has_recorded |= group_runs_once(group);
        if (group_runs_once(group) || group->is_background)
            continue;
        double threads = (double)group_thread_count(group, cpus);
        load.threads += threads;
        load.ops += threads * group->code.program->ops_per_transaction;
        load.rarest_op = fmin(load.rarest_op, group->code.program->rarest_op);
    }
    load.ops /= load.threads;
    return load;
}

static void choose_length(const Model *model, uint32_t cpus, const Setting *given, RunSpec *run) {
    Load load = load_of(model, cpus);
    uint64_t shortening = model->weights ? SHORTENING : 1;
    double per_thread =
        fmax(2, fmin(10 * USUAL_OPS / (load.ops * load.threads), 20) / (double)shortening);
    double enough = ceil(per_thread * load.threads);
    double transactions = fmin(USUAL_OPS / load.ops, ENOUGH_TRANSACTIONS);
    /* Rare ops, other groups' cycles and time slices may take far longer to show. */
    if (transactions * load.rarest_op < 1000 || model->group_count > 1 ||
        model_thread_count(model, cpus) > cpus)
        transactions = EVENT_BUDGET / load.ops * 2;
    if (!given[RUN_TRANSACTIONS].place) {
        run->transactions = (uint64_t)fmax(transactions / (double)shortening, enough);
        run->enough_transactions = (uint64_t)enough;
        run->event_budget = EVENT_BUDGET / shortening;
    }
    if (!given[RUN_WARMUP].place && !load.has_recorded)
        run->warmup =
            (uint64_t)fmax((double)run->transactions / 10, ceil(per_thread / 4) * load.threads);
    run->may_cut_warmup = run->event_budget > 0 && !given[RUN_WARMUP].place;
}

static void check_length(Script *script, const Model *model, uint32_t cpus, const RunSpec *run) {
    double ops = load_of(model, cpus).ops * (double)(run->transactions + run->warmup);
    if (ops > MAX_REPLICATION_OPS)
        script_fail(script, script->scenario->file,
                    "run.transactions: a replication would take %.2g ops, more than the limit of "
                    "%g; run fewer or shorter transactions",
                    ops, MAX_REPLICATION_OPS);
}

/* With fewer than three replications, an interval is too rough to stop on. */
static void allow_for_precision(RunSpec *run) {
    if (run->max_replications == 0)
        run->max_replications = USUAL_MAX_REPLICATIONS;
    uint64_t fewest = run->max_replications < 3 ? run->max_replications : 3;
    run->replications = run->replications > fewest ? run->replications : fewest;
}

RunSpec run_resolve(Script *script, const Layers *layers, const Model *model, uint32_t cpus,
                    NamedValues *described) {
    Setting *given = section_new(script, RUN_KEYS);
    for (size_t i = 0; i < layers->count; i++)
        section_overlay(RUN_KEYS, given, layers->items[i]->run);
    RunSpec run = {.replications =
                       model_runs_to_end(model) && !script->request->needs_interval ? 1 : 5,
                   .seed = 1};
    if (model->weights)
        run.replications = WEIGHED_REPLICATIONS;
    if (model->excerpt_plan) {
        run.replications = 3;
        run.precision = PRECISION_OF_EXCERPTS;
        run.max_replications = model->excerpt_plan->factor;
    }
    section_store(script, RUN_KEYS, given, model->machine.step_ns, &run);
    if (run.precision > 0)
        allow_for_precision(&run);
    if (model_runs_to_end(model)) {
        run.transactions = run.warmup = 0;
        given[RUN_TRANSACTIONS].place = given[RUN_WARMUP].place = NULL;
    } else {
        choose_length(model, cpus, given, &run);
        check_length(script, model, cpus, &run);
    }

    *described = (NamedValues){.items = KEPT_NEW(script, NamedValue, RUN_KEYS.count)};
    section_describe(script, RUN_KEYS, "run", &run, &(RunSpec){.seed = UINT64_MAX}, given,
                     described);
    return run;
}
