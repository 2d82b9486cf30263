#include "script/experiment.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "locks/kinds.h"
#include "script/link.h"
#include "script/machines.h"
#include "script/programs.h"
#include "script/run_length.h"
#include "script/workload.h"
#include "sim/excerpt_model.h"
#include "sim/weights.h"

static const double DEFAULT_QUANTUM_NS = 3e6;

static const Program *traced_path(const Model *model, size_t path) {
    for (const Group *group = model->groups; group < model->groups + model->group_count; group++)
        if (group->code.program->paths[path])
            return group->code.program->paths[path];
    return NULL;
}

static void resolve_scheduler(Script *script, const Layers *layers, Model *model) {
    double step_ns = model->machine.step_ns;
    Setting *settings = section_new(script, SCHEDULER_KEYS);
    for (size_t i = 0; i < layers->count; i++)
        section_overlay(SCHEDULER_KEYS, settings, layers->items[i]->scheduler);
    model->scheduler.quantum = ticks_from_steps(DEFAULT_QUANTUM_NS / step_ns);
    const Program *recording = model_recording(model) ? model_recording(model)->code.program : NULL;
    model->scheduler.wakes_preempt = recording != NULL;
    model->scheduler.queues = recording && recording->has_kernel ? QUEUES_PER_CPU : QUEUES_GLOBAL;
    section_store(script, SCHEDULER_KEYS, settings, step_ns, &model->scheduler);
    for (size_t path = 0; path < PATH_COUNT; path++) {
        CompileOptions options = {.default_site = SCHEDULER_KEYS.fields[path].key,
                                  .step_ns = step_ns,
                                  .is_kernel_path = true};
        model->paths[path].program = settings[path].place
                                         ? program_from_ops(script, &settings[path], options)
                                         : traced_path(model, path);
    }
}

static void describe_model(Script *script, Model *model, NamedValues of_groups,
                           NamedValues of_locks) {
    size_t most = 1 + MACHINE_KEYS.count + SCHEDULER_KEYS.count + of_groups.count + of_locks.count;
    NamedValues values = {.items = KEPT_NEW(script, NamedValue, most)};
    values.items[values.count++] =
        (NamedValue){"machine.preset", VALUE_TEXT, .text = model->machine.name};
    section_describe(script, MACHINE_KEYS, "machine", &model->machine, NULL, NULL, &values);
    section_describe(script, SCHEDULER_KEYS, "scheduler", &model->scheduler, NULL, NULL, &values);
    for (size_t i = 0; i < of_groups.count; i++)
        values.items[values.count++] = of_groups.items[i];
    for (size_t i = 0; i < of_locks.count; i++)
        values.items[values.count++] = of_locks.items[i];
    model->settings = values;
}

static void warn_of_few_threads(Script *script, const Model *model, uint32_t cpus) {
    const Group *group = model_recording(model);
    if (!group || !model_runs_to_end(model) || model_thread_count(model, cpus) >= cpus)
        return;
    script_warn(
        script,
        SCRATCH_FORMAT(script,
                       FEW_THREADS_OPENING
                       " (%zu) than some of these CPU counts, and "
                       "work stays with its thread. Record again with the threads that the large "
                       "machine would use. Most programs have an option for that, or choose them "
                       "by the CPUs that --as-cpus tells of.",
                       group->code.program->threads.count));
}

static Group *resolve_in_steps(Script *script, const Layers *layers, Model *model,
                               NamedValues *described) {
    Group *groups =
        workload_resolve(script, layers, model->machine.step_ns, &model->group_count, described);
    model->groups = groups;
    resolve_scheduler(script, layers, model);
    return groups;
}

static uint32_t sample_factor_of(Script *script, const Model *model) {
    uint32_t factor = 1;
    for (const Group *group = model->groups; group < model->groups + model->group_count; group++)
        if (group->code.program->sample_factor > 1)
            factor = group->code.program->sample_factor;
    if (factor > 1 && model->group_count > 1)
        script_fail(script, script->scenario->file,
                    "workload: one of its traces is a sample, of 1 part in %u, and so cannot run "
                    "beside other groups",
                    factor);
    return factor;
}

static void plan_excerpts(Script *script, Model *model) {
    if (!excerpt_plan_make(model, &script->scenario->arena, &model->excerpt_plan))
        script_need(script, NULL);
    if (model->excerpt_plan)
        script_note(script,
                    SCRATCH_FORMAT(script,
                                   "Each replication replays an excerpt, 1 part in %u of "
                                   "the trace, and is scaled up. The longest holds and waits come "
                                   "out too short. To replay it all, use --set "
                                   "workload.excerpts=false",
                                   model->excerpt_plan->factor));
}

static void weigh_transactions(Script *script, Model *model) {
    model->weights = weights_make(model->groups[0].code.program, &script->scenario->arena);
    if (!model->weights)
        script_need(script, NULL);
    script_note(script, "The runs are short, and count each transaction by its length. For longer "
                        "ones, use --set workload.excerpts=false");
}

/* A kernel's trace is short already. Clones in roles have no one average. */
static void plan_short_cut(Script *script, Model *model) {
    const Group *group = model->groups;
    const Program *program = group->code.program;
    if (model->group_count > 1 || !group->allows_excerpts || program->has_kernel)
        return;
    if (group_runs_once(group))
        plan_excerpts(script, model);
    else if (program_is_recording(program) && program->has_commits && !group->is_saturated &&
             group_role_count(group) == 0)
        weigh_transactions(script, model);
}

static void collect_doubts(Script *script, const Model *model) {
    for (const Group *group = model->groups; group < model->groups + model->group_count; group++) {
        const Doubts *doubts = &group->code.program->doubts;
        for (size_t i = 0; i < doubts->count; i++)
            if (doubt_has_size(doubts->items[i]) &&
                !ARRAY_PUSH(script->scenario->doubts, doubts->items[i]))
                script_need(script, NULL);
    }
}

/* Loading a trace needs the length of a step, and a recording may then bring its own. */
const Model *model_build(Script *script, const Layers *layers) {
    Model *model = KEPT_NEW(script, Model, 1);
    model->machine = machine_resolve(script, layers, NULL, false);
    double step_ns = model->machine.step_ns;
    NamedValues of_groups;
    Group *groups = resolve_in_steps(script, layers, model, &of_groups);
    const Program *recording = model_recording(model) ? model_recording(model)->code.program : NULL;
    if (recording)
        model->machine = machine_resolve(script, layers, recording, false);
    if (model->machine.step_ns != step_ns)
        groups = resolve_in_steps(script, layers, model, &of_groups);
    model->sample_factor = sample_factor_of(script, model);
    model->commits_each =
        model->sample_factor > 1 ? fmax(groups->code.program->commits_each, 1) : 1;
    NamedValues of_locks = link_model(script, layers, model, groups);
    describe_model(script, model, of_groups, of_locks);
    plan_short_cut(script, model);
    if (script->scenario->experiments.count == 0)
        collect_doubts(script, model);
    if (!recording || !recording->host_cpus || strcmp(model->machine.name, RECORDED_MACHINE) != 0)
        return model;
    Model *large = KEPT_NEW(script, Model, 1);
    *large = *model;
    large->machine = machine_resolve(script, layers, recording, true);
    large->on_host = model;
    large->host_cpus = recording->host_cpus;
    describe_model(script, large, of_groups, of_locks);
    return large;
}

static const Model *model_for(Script *script, const Model *model, uint32_t cpus) {
    if (!model->excerpt_plan || excerpts_suit(model, cpus, lock_may_sleep))
        return model;
    Model *whole = KEPT_NEW(script, Model, 1);
    *whole = *model;
    whole->excerpt_plan = NULL;
    return whole;
}

void experiment_add(Script *script, const Layers *layers, const Model *model, const char *variant,
                    uint32_t cpus) {
    Scenario *scenario = script->scenario;
    model = model->on_host && cpus <= model->host_cpus ? model->on_host : model;
    uint64_t threads = model_thread_count(model, cpus);
    if (threads > MAX_THREADS)
        script_fail(script, scenario->file,
                    "workload: on %u CPUs it has %" PRIu64 " threads, more than the limit of %d",
                    cpus, threads, MAX_THREADS);
    if (scenario->experiments.count >= MAX_RUNS)
        script_fail(script, scenario->file,
                    "variants: with their CPU counts they make more runs than the limit of %d",
                    MAX_RUNS);
    warn_of_few_threads(script, model, cpus);
    machine_warn_if_extended(script, &model->machine, cpus);
    Experiment experiment = {variant, cpus, .model = model_for(script, model, cpus)};
    experiment.run = run_resolve(script, layers, experiment.model, cpus, &experiment.settings);
    if (!ARRAY_PUSH(scenario->experiments, experiment))
        script_need(script, NULL);
}
