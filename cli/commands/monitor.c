/* smpsim monitor */
#include "capture/sources/preload/monitor.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/launch/host.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "sim/cpu_list.h"

static bool choose_cpus(const Options *options, CpuList *list, Error *error) {
    uint32_t available = host_allowed_cpu_count();
    list->has[available] = !options->cpus;
    if (options->cpus && !cpu_list_parse(list, options->cpus, error)) {
        error_prefix(error, "--cpus: ");
        return false;
    }
    for (uint32_t cpus = available + 1; cpus <= MAX_CPUS; cpus++)
        if (list->has[cpus])
            return FAIL(error, ERROR_INPUT,
                        "--cpus: the monitor uses real CPUs, and has only %u; smpsim predict "
                        "simulates more",
                        available);
    return true;
}

/* A run that fails or is interrupted is the last. */
static bool run_on_each_count(const Options *options, const CpuList *list, Results *results,
                              int *status, Error *error) {
    MonitorOptions wanted = {
        {options->program, WATCH_MONITOR, .times_every_hold = options->is_exact},
        options->interval_ns > 0 ? options->interval_ns : 1e9,
        options->transactions};
    for (uint32_t cpus = 1; cpus <= MAX_CPUS && !command_has_failed(results->command); cpus++) {
        wanted.watch.cpus = cpus;
        bool is_done = !list->has[cpus] || monitor_run(wanted, results, error);
        *status = (int)results->command.status;
        if (!is_done)
            return false;
    }
    return true;
}

static bool run(const Options *options, int *status, Error *error) {
    CpuList list = {0};
    if (!choose_cpus(options, &list, error) || !deliver_check(options, error))
        return false;
    const char *name = file_name_of(options->program[0]);
    Results results = {.source = "monitor",
                       .name = name_problem(name, strlen(name)) ? "program" : name,
                       .seed = UNKNOWN_COUNT,
                       .runs = calloc(host_allowed_cpu_count(), sizeof(Run))};

    bool is_done = (results.runs || FAIL_NO_MEMORY(error)) &&
                   run_on_each_count(options, &list, &results, status, error) &&
                   deliver(options, &results, stderr, error);
    results_free(&results);
    return is_done;
}

const Command MONITOR_COMMAND = {
    "monitor",
    FOR_MONITOR,
    true,
    run,
    .help = "Usage: smpsim monitor [OPTION]... -- COMMAND...\n"
            "\n"
            "Runs a command and measures its locks. The results go to standard error, unless\n"
            "-o is given, and the command's exit status is passed on.\n",
    .examples = "Example:\n"
                "  smpsim monitor --cpus 1-4 -o measured.json -- ./benchmark\n"};
