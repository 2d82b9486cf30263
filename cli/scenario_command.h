/* What the commands that start from a scenario or a trace have in common. */
#pragma once

#include "analysis/sweep/sweep.h"
#include "cli/options.h"

typedef struct {
    /* Leaves the results empty on failure. */
    bool (*make_results)(const Scenario *scenario, SweepOptions options, Results *results,
                         Error *error);
    bool needs_one_cpu_count, needs_interval, allows_excerpts;
    bool follows_bends;         /* as in SweepOptions */
    bool keeps_partial_results; /* make_results heeds options.interrupt, which Ctrl-C sets */
    Show usual_show;
    FILE *usual_stream;
    RealityCheck check;     /* a real run to set beside the results, if its CPUs are not 0 */
    CommandEnd command_end; /* of a command that has just been recorded */
} ScenarioCommand;

/* Loads the inputs, makes the results and delivers them. Sets `status` if a signal cut that short.
 */
bool scenario_command_run(ScenarioCommand command, const Options *options, int *status,
                          Error *error);

/* Fails now if the options would fail with any trace, so that a recording is not wasted. Sets
 * `most_cpus` to the largest count that they sweep. */
bool scenario_command_check(const Options *options, uint32_t *most_cpus, Error *error);
