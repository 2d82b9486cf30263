/* smpsim advise */
#include "analysis/advice/advise.h"

#include "analysis/predict/confidence.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/scenario_command.h"

static bool make_results(const Scenario *scenario, SweepOptions options, Results *results,
                         Error *error) {
    progress_begin("Trying changes");
    if ((results_init(results, scenario, "simulation", 1) || FAIL_NO_MEMORY(error)) &&
        advise(scenario, options, ADVICE_THOROUGH, results, error) &&
        judge_doubts(scenario, options, results, error))
        return true;
    results_free(results);
    return false;
}

static bool run(const Options *options, int *status, Error *error) {
    ScenarioCommand command = {make_results,
                               .needs_one_cpu_count = true,
                               .needs_interval = true,
                               .allows_excerpts = true,
                               .usual_show = SHOW_ADVICE,
                               .usual_stream = stdout};
    return scenario_command_run(command, options, status, error);
}

const Command ADVISE_COMMAND = {
    "advise",
    FOR_ADVISE,
    false,
    run,
    .help = "Usage: smpsim advise SCENARIO.lua|TRACE... [--cpus N] [OPTION]...\n"
            "\n"
            "Tries shorter holds, shards, other kinds and removal on each lock that matters,\n"
            "and ranks them by their gain in throughput. Each line is a --set to try again.\n",
    .examples = "Examples:\n"
                "  smpsim advise app.trace --cpus 32\n"
                "  smpsim advise app.trace --cpus 88 --machine x86-88 -o advice.html\n"};
