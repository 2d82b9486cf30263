/* smpsim explain */
#include "analysis/theory/explain.h"

#include "cli/commands/commands.h"
#include "cli/scenario_command.h"

static bool run(const Options *options, int *status, Error *error) {
    Study study = {explain, .needs_one_cpu_count = true, .usual_show = SHOW_FINDINGS,
                   .usual_stream = stdout};
    return study_run(study, options, status, error);
}

const Command EXPLAIN_COMMAND = {
    "explain", SCENARIO_OPTIONS, false, run,
    "Usage: smpsim explain SCENARIO.lua|TRACE... [--cpus N] [OPTION]...\n"
    "\n"
    "Finds why simulated waits differ from queueing theory's. It runs again without\n"
    "broadcast IPIs, nesting, suspension or the machine's costs, and says how much of\n"
    "each lock's gap goes with each.\n"
    "\n"
    "  --cpus N  the CPU count (default: the scenario's largest)\n"
    "\n"
    "As for smpsim itself: --machine, --set, --saturated, --seed, --salvage, --jobs,\n"
    "--format, --show, --output.\n"

    "\n"
    "Example:\n"
    "  smpsim explain scenarios/oltp-kernel.lua --cpus 4\n"};
