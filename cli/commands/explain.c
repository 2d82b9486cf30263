/* smpsim explain */
#include "analysis/theory/explain.h"

#include "cli/commands.h"
#include "cli/scenario_command.h"

static bool run(const Options *options, int *status, Error *error) {
    ScenarioCommand command = {explain, .needs_one_cpu_count = true, .usual_show = SHOW_FINDINGS,
                               .usual_stream = stdout};
    return scenario_command_run(command, options, status, error);
}

const Command EXPLAIN_COMMAND = {
    "explain",
    FOR_EXPLAIN,
    false,
    run,
    .help = "Usage: smpsim explain SCENARIO.lua|TRACE... [--cpus N] [OPTION]...\n"
            "\n"
            "Finds why simulated waits differ from queueing theory's. It runs again without\n"
            "broadcast IPIs, nesting, suspension or the machine's costs, and says how much of\n"
            "each lock's gap goes with each.\n",
    .examples = "Example:\n"
                "  smpsim explain scenarios/oltp-kernel.lua --cpus 4\n"};
