/* --help, --list and --version. */
#include "cli/commands.h"
#include "locks/kinds.h"
#include "report/output.h"
#include "script/presets.h"

static const char HELP[] =
    "Usage: smpsim SCENARIO.lua [OPTION]...\n"
    "       smpsim TRACE... [OPTION]...\n"
    "\n"
    "Simulates a workload's locks on more CPUs than you have, and prints what a lock\n"
    "monitor there would. Several TRACE files, such as one per CPU, make one trace.\n"
    "\n"
    "  --cpus LIST          CPU counts to simulate, like 1-8,16,32 (default 1-32)\n"
    "  --machine NAME|FILE  a preset or a machine file (default ideal)\n"
    "  --set KEY=VALUE      set a scenario key; may be repeated\n"
    "  --seed N             seed for all random draws (default 1)\n"
    "  -j, --jobs N         host threads to use (default: all cores)\n"
    "  --format FORMAT      table (default), json or csv\n"
    "  --show ROWS          for each CPU count: locks, sites, histograms or intervals\n"
    "  -o, --output FILE    write results to FILE; its extension implies the format\n"
    "  --list               list the machine presets and the lock kinds\n"
    "  -h, --help           show this help\n"
    "  --version            show the version\n"
    "\n"
    "Examples:\n"
    "  smpsim app.trace.gz\n"
    "  smpsim app.trace.gz --cpus 32 --set locks.malloc.shards=8\n"
    "  smpsim oltp.lua --cpus 1,2,4,8 --set scheduler.notify=idle -o oltp.json\n"
    "\n"
    "Exit status: 0 done, 1 system failure, 2 bad usage or input, 3 deadlock.\n"
    "Manual, scenarios and sample traces: " DOCUMENTATION_FOLDER "\n";

static void put_lists(FILE *out) {
    fputs("Machine presets, for --machine NAME:\n", out);
    for (const Preset *preset = PRESETS; preset->name; preset++)
        fprintf(out, "  %-10s %s\n", preset->name, preset->description);
    fputs("\nLock kinds, for --set locks.LOCK.kind=KIND:\n", out);
    for (size_t i = 0; i < LOCK_KIND_COUNT; i++)
        fprintf(out, "  %-10s %s\n", LOCK_KINDS[i]->name, LOCK_KINDS[i]->summary);
}

bool command_help(const Options *options, Error *error) {
    Output output;
    if (!output_open(&output, NULL, error))
        return false;
    if (options->action == ACTION_LIST)
        put_lists(output.stream);
    else
        fputs(options->action == ACTION_HELP ? HELP : PACKAGE_STRING "\n", output.stream);
    return output_commit(&output, error);
}
