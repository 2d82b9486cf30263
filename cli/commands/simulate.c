/* smpsim SCENARIO.lua|TRACE... */
#include "analysis/predict/predict.h"
#include "cli/commands.h"
#include "cli/scenario_command.h"

static bool run(const Options *options, int *status, Error *error) {
    return scenario_command_run(
        (ScenarioCommand){sweep_and_judge, .keeps_partial_results = true, .usual_stream = stdout},
        options, status, error);
}

static const char HELP[] =
    "Usage: smpsim SCENARIO.lua [OPTION]...\n"
    "       smpsim TRACE... [OPTION]...\n"
    "       smpsim COMMAND ...            (each has its own --help)\n"
    "\n"
    "Simulates a workload's locks on more CPUs than you have, and prints what a lock\n"
    "monitor there would. Several TRACE files, such as one per CPU, make one trace.\n";

static const char COMMANDS_AND_EXAMPLES[] =
    "Commands:\n"
    "  predict    record a program, simulate it, and give the top advice\n"
    "  advise     rank changes to the locks by what they gain\n"
    "  record     record a program's threads and locks as a trace\n"
    "  monitor    measure a program's locks on this machine\n"
    "  analyze    give a trace's own figures, and what queueing theory predicts\n"
    "  explain    find why simulation and theory differ\n"
    "  compare    set results side by side\n"
    "  convert    turn a trace, results or lock_stat into another form\n"
    "  merge      join the shards of a sweep\n"
    "  calibrate  measure this machine's costs\n"
    "\n"
    "Examples:\n"
    "  smpsim predict --as-cpus 32 -- ./server\n"
    "  smpsim app.trace.gz\n"
    "  smpsim app.trace.gz --cpus 32 --set locks.malloc.shards=8\n"
    "  smpsim oltp.lua --cpus 1,2,4,8 --set scheduler.notify=idle -o oltp.html\n"
    "\n"
    "Exit status: 0 done, 1 system failure, 2 bad usage or input, 3 deadlock.\n"
    "Manual, scenarios and sample traces: " DOCUMENTATION_FOLDER "\n";

const Command SIMULATE_COMMAND = {"", FOR_SIMULATE, false, run, HELP, COMMANDS_AND_EXAMPLES};
