#include "analysis/sweep/sweep.h"

#include <stdlib.h>

#include "analysis/sweep/fingerprint.h"
#include "results/conclusion.h"

static void keep_complete_runs(Results *results) {
    size_t kept = 0;
    for (size_t i = 0; i < results->run_count; i++)
        if (results->runs[i].replications > 0)
            results->runs[kept++] = results->runs[i];
    results->run_count = kept;
}

static bool conclude(const Scenario *scenario, SweepOptions options, Results *results) {
    size_t planned = scenario->experiments.count;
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

bool sweep_run(const Scenario *scenario, SweepOptions options, Results *results, Error *error) {
    size_t count = scenario->experiments.count;
    bool is_done = (results_init(results, scenario, "simulation", count) || FAIL_NO_MEMORY(error));
    if (is_done) {
        results->run_count = count;
        is_done = sweep_experiments(scenario->experiments.items, count, scenario->file, options,
                                    results->runs, error) &&
                  (conclude(scenario, options, results) || FAIL_NO_MEMORY(error));
    }
    if (!is_done)
        results_free(results);
    return is_done;
}
