/* smpsim SCENARIO.lua|TRACE... */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/sweep.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/lua_timer.h"
#include "script/script.h"
#include "sim/text.h"
#include "traces/trace.h"

/* Content decides. Failing that the name does, so that a broken file gets the right error. A pipe
 * can be read only once, and goes by its name alone. */
static bool is_scenario(const char *path) {
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (is_file && trace_is_recognized(path))
        return false;
    const char *extension = strrchr(file_name_of(path), '.');
    return extension ? strcasecmp(extension, ".lua") == 0 : is_file;
}

static bool make_request(const Options *options, ScenarioRequest *request, Error *error) {
    const char *const *inputs = options->inputs.items;
    if (options->inputs.count == 0)
        return FAIL(error, ERROR_INPUT,
                    "smpsim: name a scenario or a trace\n"
                    "Usage: smpsim SCENARIO.lua|TRACE [OPTION]...  (see smpsim --help)");
    for (size_t i = 0; options->inputs.count > 1 && i < options->inputs.count; i++)
        if (is_scenario(inputs[i]))
            return FAIL(error, ERROR_INPUT, "%s: a scenario is run alone, but \"%s\" was given too",
                        inputs[i], inputs[i == 0]);
    *request = (ScenarioRequest){
        .path = is_scenario(inputs[0]) ? inputs[0] : NULL,
        .traces = inputs,
        .trace_count = options->inputs.count,
        .cpus = options->cpus,
        .machine = options->machine,
        .seed = options->seed,
        .assignments = options->assignments.items,
        .assignment_count = options->assignments.count,
        .print_to = stderr,
        .watch = lua_timer_watch,
    };
    return true;
}

static bool check_output(const Options *options, const Scenario *scenario, Error *error) {
    for (size_t i = 0; i < scenario->files.count; i++)
        if (!refuse_to_overwrite(options, scenario->files.items[i], error))
            return false;
    if (options->show == SHOW_INTERVALS && scenario->experiments.items[0].run.interval == 0)
        return FAIL(error, ERROR_INPUT,
                    "--show: intervals need a length; add, for example, --set run.interval=1ms");
    return deliver_check(options, error);
}

static void show_progress(size_t done, size_t total) {
    if (done * 100 / total != (done - 1) * 100 / total)
        fprintf(stderr, "\rSimulating: %zu of %zu replications (%zu%%)", done, total,
                done * 100 / total);
}

static bool run_scenario(const Options *options, const Scenario *scenario, FILE *usual,
                         Error *error) {
    bool has_terminal = isatty(STDERR_FILENO);
    SweepOptions sweep = {(uint32_t)options->jobs, has_terminal ? show_progress : NULL};
    Results results;
    bool has_run = sweep_run(scenario, sweep, &results, error);
    if (has_terminal)
        fprintf(stderr, "\r%64s\r", "");
    bool is_written = has_run && deliver(options, &results, usual, error);
    results_free(&results);
    return is_written;
}

bool simulate_inputs(const Options *options, FILE *usual, Error *error) {
    ScenarioRequest request;
    Scenario scenario;
    if (!make_request(options, &request, error) || !scenario_load(&request, &scenario, error))
        return false;
    bool is_done =
        check_output(options, &scenario, error) && run_scenario(options, &scenario, usual, error);
    scenario_free(&scenario);
    return is_done;
}

static bool run(const Options *options, int *status, Error *error) {
    (void)status;
    return simulate_inputs(options, stdout, error);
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
    "  --format FORMAT      table (default), json or csv\n"
    "  --show ROWS          for each CPU count: locks, sites, histograms or intervals\n"
    "  -o, --output FILE    write results to FILE; its extension implies the format\n"
    "  --list               list the machine presets and the lock kinds\n"
    "  -h, --help           show this help\n"
    "  --version            show the version\n"
    "\n"
    "Commands:\n"
    "  predict    record a program, then simulate it\n"
    "  record     record a program's threads and locks as a trace\n"
    "  monitor    measure a program's locks on this machine\n"
    "  calibrate  measure this machine's costs\n"
    "  convert    turn a binary trace into text, or back\n"
    "\n"
    "Examples:\n"
    "  smpsim predict --as-cpus 32 -- ./server\n"
    "  smpsim app.trace.gz\n"
    "  smpsim app.trace.gz --cpus 32 --set locks.malloc.shards=8\n"
    "  smpsim oltp.lua --cpus 1,2,4,8 --set scheduler.notify=idle -o oltp.json\n"
    "\n"
    "Exit status: 0 done, 1 system failure, 2 bad usage or input, 3 deadlock.\n"
    "Manual, scenarios and sample traces: " DOCUMENTATION_FOLDER "\n";

const Command SIMULATE_COMMAND = {"", "cmsrjfowSl", false, run, HELP};
