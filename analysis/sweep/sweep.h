/* Runs every replication of every experiment of a scenario, on several host threads. The results,
 * and the error if there is one, do not depend on how many. */
#pragma once

#include <stdatomic.h>

#include "results/results.h"

typedef struct {
    uint32_t jobs;
    /* Optional. Called after each replication, from any job but never from two at once. */
    void (*on_progress)(size_t done, size_t total);
    /* Optional. Once it is set, the sweep ends with the runs that are complete, marked partial. */
    const atomic_bool *interrupt;
    uint32_t shard, shard_count; /* shards count from 1; both are 0 for the whole sweep */
    bool follows_bends;    /* a dear sweep may leave out the counts that its curve does not need */
    const bool *is_chosen; /* optional, by experiment */
    bool skips_failures;   /* a run that deadlocks or is refused has no replications */
} SweepOptions;

static inline bool sweep_is_interrupted(SweepOptions options) {
    return options.interrupt && *options.interrupt;
}

bool sweep_run(const Scenario *scenario, SweepOptions options, Results *results, Error *error);

/* Fills a run for each experiment, or for each that `options` selects. The others are left as
 * they are. Those that were interrupted have no replications. The runs must be freed either way. */
bool sweep_experiments(const Experiment *experiments, size_t count, const char *file,
                       SweepOptions options, Run *runs, Error *error);
