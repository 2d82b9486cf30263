/* smpsim SCENARIO.lua|TRACE... */
#include "cli/commands/commands.h"
#include "cli/scenario_command.h"

static bool run(const Options *options, int *status, Error *error) {
    return study_run((Study){sweep_run, .keeps_partial_results = true, .usual_stream = stdout},
                     options, status, error);
}

static const char HELP[] =
    "Usage: smpsim SCENARIO.lua [OPTION]...\n"
    "       smpsim TRACE... [OPTION]...\n"
    "       smpsim COMMAND ...            (each has its own --help)\n"
    "\n"
    "Simulates a workload's locks on more CPUs than you have, and prints what a lock\n"
    "monitor there would. Several TRACE files, such as one per CPU, make one trace.\n"
    "\n"
    "  --cpus LIST          CPU counts to simulate, like 1-8,16,32 (default 1-32)\n"
    "  --machine NAME|FILE  a preset or a machine file (default ideal)\n"
    "  --set KEY=VALUE      set a scenario key; may be repeated\n"
    "  --saturated          skip I/O waits and sleeps, as in a server at full load\n"
    "  --seed N             seed for all random draws (default 1)\n"
    "  -j, --jobs N         host threads to use (default: all cores)\n"
    "  --format FORMAT      table (default), json, csv, html or lock_stat\n"
    "  --show ROWS          for each CPU count: locks, sites, histograms or intervals\n"
    "  -o, --output FILE    write results to FILE; its extension implies the format\n"
    "  --timeline FILE      write a window of the largest run, for Perfetto\n"
    "  --window START+LEN   which window, like 2ms+500us (default: from the start)\n"
    "  --shard I/N          run the I-th of N parts of the sweep, for smpsim merge\n"
    "  --salvage            use the whole part of a damaged trace\n"
    "  --list               list the machine presets and the lock kinds\n"
    "  -h, --help           show this help\n"
    "  --version            show the version\n"
    "\n"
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

const Command SIMULATE_COMMAND = {"", SCENARIO_OPTIONS "shard timeline window list ", false, run,
                                  HELP};
