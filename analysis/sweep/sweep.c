#include "analysis/sweep/sweep.h"

#include <stdlib.h>

#include "analysis/sweep/bends.h"
#include "analysis/sweep/fingerprint.h"
#include "results/conclusion.h"

static void keep_complete_runs(Results *results) {
    size_t kept = 0;
    for (size_t i = 0; i < results->run_count; i++)
        if (results->runs[i].replications > 0)
            results->runs[kept++] = results->runs[i];
    results->run_count = kept;
}

static bool conclude(const Scenario *scenario, SweepOptions options, size_t planned,
                     Results *results) {
    if (options.shard_count > 0) {
        results->shard = (Shard){options.shard, options.shard_count, planned,
                                 .fingerprint = fingerprint_of(scenario)};
        planned = shard_run_count(results->shard);
    }
    if (!results_add_notes_of(results, scenario))
        return false;
    keep_complete_runs(results);
    results->is_partial = results->run_count < planned;
    if (results->is_partial &&
        !results_warn(results,
                      "These results are partial: the sweep was interrupted after %zu of %zu runs.",
                      results->run_count, planned))
        return false;
    return options.shard_count > 0 || results_conclude(results);
}

/* Below this many ops, all the counts together take a moment. */
static bool is_dear(const Scenario *scenario) {
    enum { MANY_OPS = 20000 };
    const Model *model = scenario->experiments.items->model;
    return scenario_base_count(scenario) == scenario->experiments.count &&
           (model->groups->code.program->ops.count > MANY_OPS || !model_runs_to_end(model));
}

static bool follow_bends(const Scenario *scenario, SweepOptions options, Run *runs, size_t *planned,
                         Error *error) {
    const Experiment *experiments = scenario->experiments.items;
    size_t count = scenario->experiments.count;
    bool *is_chosen = calloc(count, sizeof *is_chosen);
    if (!is_chosen)
        return FAIL_NO_MEMORY(error);
    options.is_chosen = is_chosen;
    bends_choose_first(experiments, count, is_chosen);
    bool has_run;
    do
        has_run = sweep_experiments(experiments, count, scenario->file, options, runs, error);
    while (has_run && !sweep_is_interrupted(options) && bends_choose_more(runs, count, is_chosen));
    for (size_t i = 0; i < count; i++)
        *planned -= !is_chosen[i];
    free(is_chosen);
    return has_run;
}

bool sweep_run(const Scenario *scenario, SweepOptions options, Results *results, Error *error) {
    size_t count = scenario->experiments.count;
    bool is_done = (results_init(results, scenario, "simulation", count) || FAIL_NO_MEMORY(error));
    if (is_done) {
        results->run_count = count;
        is_done = options.follows_bends && is_dear(scenario)
                      ? follow_bends(scenario, options, results->runs, &count, error)
                      : sweep_experiments(scenario->experiments.items, count, scenario->file,
                                          options, results->runs, error);
    }
    is_done = is_done && (conclude(scenario, options, count, results) || FAIL_NO_MEMORY(error));
    if (!is_done)
        results_free(results);
    return is_done;
}
