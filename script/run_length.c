#include "script/run_length.h"

#include <math.h>

/* A default replication aims at this many ops, which take a few hundredths of a second. */
static const double OPS_BUDGET = 600000;
static const double ENOUGH_TRANSACTIONS = 30000;

/* Means over the threads that loop and are measured. */
typedef struct {
    double threads;
    double ops, work, sleeps; /* per transaction */
} Profile;

static Profile profile_of(const Model *model, uint32_t cpus) {
    Profile sum = {0};
    for (const Group *group = model->groups; group < model->groups + model->group_count; group++) {
        if (group->replay == REPLAY_RECORDED || group->is_background)
            continue;
        double threads = (double)group_thread_count(group, cpus);
        sum.threads += threads;
        sum.ops += threads * group->code.program->ops_per_transaction;
        sum.work += threads * group->code.program->work_per_transaction;
        sum.sleeps += threads * group->code.program->sleeps_per_transaction;
    }
    return (Profile){sum.threads, sum.ops / sum.threads, sum.work / sum.threads,
                     sum.sleeps / sum.threads};
}

/* Roughly how many ops it takes to put a thread to sleep and wake it again. */
static double ops_per_sleep(const Model *model, uint32_t cpus) {
    double ops = 0;
    for (size_t path = 0; path < PATH_COUNT; path++) {
        const Program *program = model->paths[path].program;
        bool is_broadcast = path == PATH_DISPATCH && model->scheduler.notify != NOTIFY_ONE;
        ops += (2 + (program ? program->ops_per_transaction : 0)) * (is_broadcast ? cpus : 2);
    }
    return ops;
}

static double clamp(double value, double low, double high) {
    return fmax(low, fmin(value, high));
}

static void choose_length(const Model *model, uint32_t cpus, const Setting *given, RunSpec *run) {
    Profile profile = profile_of(model, cpus);
    double cost = profile.ops + profile.sleeps * ops_per_sleep(model, cpus);
    double per_thread = clamp(30 * OPS_BUDGET / (cost * profile.threads), 4, 50);
    double transactions = fmin(OPS_BUDGET / cost, ENOUGH_TRANSACTIONS);
    if (model_thread_count(model, cpus) > cpus && profile.sleeps == 0) {
        /* Threads that never sleep only show what preemption does over many time slices. */
        double per_slice = (double)model->scheduler.quantum / fmax(profile.work, 1);
        transactions = clamp(10 * per_slice * profile.threads, transactions, 5 * OPS_BUDGET / cost);
    }
    if (!given[RUN_TRANSACTIONS].place)
        run->transactions = (uint64_t)ceil(fmax(transactions, per_thread * profile.threads));
    if (!given[RUN_WARMUP].place)
        run->warmup =
            (uint64_t)fmax((double)run->transactions / 10, ceil(per_thread / 10) * profile.threads);
}

static void check_length(Script *script, const Model *model, uint32_t cpus, const RunSpec *run) {
    double ops = profile_of(model, cpus).ops * (double)(run->transactions + run->warmup);
    if (ops > MAX_REPLICATION_OPS)
        script_fail(script, script->scenario->file,
                    "run.transactions: a replication would take %.2g ops, more than the limit of "
                    "%g; run fewer or shorter transactions",
                    ops, MAX_REPLICATION_OPS);
}

RunSpec run_resolve(Script *script, const Layers *layers, const Model *model, uint32_t cpus) {
    Setting *given = section_new(script, RUN_KEYS);
    for (size_t i = 0; i < layers->count; i++)
        section_overlay(RUN_KEYS, given, layers->items[i]->run);
    RunSpec run = {.replications = model_runs_to_end(model) ? 1 : 5, .seed = 1};
    section_store(script, RUN_KEYS, given, model->machine.step_ns, &run);
    if (model_runs_to_end(model)) {
        run.transactions = run.warmup = 0;
    } else {
        choose_length(model, cpus, given, &run);
        check_length(script, model, cpus, &run);
    }
    return run;
}
