/* Runs every replication of every experiment of a scenario, on several host threads. The results,
 * and the error if there is one, do not depend on how many. */
#pragma once

#include "sim/results.h"

typedef struct {
    uint32_t jobs;
    /* Optional. Called after each replication, from any job but never from two at once. */
    void (*on_progress)(size_t done, size_t total);
} SweepOptions;

bool sweep_run(const Scenario *scenario, SweepOptions options, Results *results, Error *error);
