/* smpsim analyze */
#include "analysis/theory/analyze.h"

#include "cli/commands.h"
#include "cli/scenario_command.h"

static bool run(const Options *options, int *status, Error *error) {
    return scenario_command_run((ScenarioCommand){analyze, .usual_stream = stdout}, options, status,
                                error);
}

const Command ANALYZE_COMMAND = {
    "analyze",
    FOR_ANALYZE,
    false,
    run,
    .help = "Usage: smpsim analyze TRACE...|SCENARIO.lua [OPTION]...\n"
            "\n"
            "Gives what a trace itself holds: its steps, its locks, who takes them, for how\n"
            "long and under which others. Then gives the steps that queueing theory says\n"
            "contention adds, and warns where theory will mislead. A scenario's figures\n"
            "come from a run on one CPU.\n",
    .examples = "Examples:\n"
                "  smpsim analyze app.trace --cpus 4,16,32\n"
                "  smpsim analyze app.trace -o theory.json\n"};
