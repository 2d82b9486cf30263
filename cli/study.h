/* What the commands that start from a scenario or a trace have in common. */
#pragma once

#include "analysis/sweep.h"
#include "cli/options.h"

typedef struct {
    /* Leaves the results empty on failure. */
    bool (*make_results)(const Scenario *scenario, SweepOptions options, Results *results,
                         Error *error);
    bool needs_one_cpu_count, needs_interval;
    Show usual_show;
    FILE *usual_stream;
} Study;

/* Loads the inputs, makes the results and delivers them. Sets `status` if a signal cut that short.
 */
bool study_run(Study study, const Options *options, int *status, Error *error);

/* For make_results: it can then hand in what it has when the user presses Ctrl-C. */
bool sweep_until_interrupted(const Scenario *scenario, SweepOptions options, Results *results,
                             Error *error);
