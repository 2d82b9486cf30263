/* smpsim predict */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/deliver.h"
#include "sim/cpu_list.h"
#include "sim/text.h"

static bool check_cpus(const Options *options, Error *error) {
    if (!options->cpus || cpu_list_parse(&(CpuList){0}, options->cpus, error))
        return true;
    error_prefix(error, "--cpus: ");
    return false;
}

/* The trace is named after the program, since the results are named after the trace. */
static bool record_and_simulate(const Options *options, const char *trace, int *status,
                                Error *error) {
    Options own = *options;
    own.runs_on_one_cpu = true;
    own.inputs.items = &trace;
    own.inputs.count = 1;
    if (!record_program(&own, trace, status, error))
        return false;
    if (simulate_inputs(&own, stderr, error))
        return options->keep || unlink(trace) == 0 || errno == ENOENT;
    error_append(error, "\nThe recording is kept. To try again: smpsim %s", trace);
    return false;
}

static bool run(const Options *options, int *status, Error *error) {
    if (!check_cpus(options, error) || !deliver_check(options, error))
        return false;
    if (options->keep)
        return record_and_simulate(options, options->keep, status, error);
    const char *temporary = getenv("TMPDIR");
    char folder[3072];
    snprintf(folder, sizeof folder, "%s/smpsim-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder))
        return FAIL(error, ERROR_SYSTEM, "%s: cannot make it: %s", folder, strerror(errno));
    char trace[4096];
    snprintf(trace, sizeof trace, "%s/%.200s.trace", folder, file_name_of(options->program[0]));
    bool is_done = record_and_simulate(options, trace, status, error);
    rmdir(folder);
    return is_done;
}

const Command PREDICT_COMMAND = {
    "predict", "cmsrjfowSadDk", true, run,
    "Usage: smpsim predict [OPTION]... -- COMMAND...\n"
    "\n"
    "Records a command on one CPU, and simulates it on more. The results go to\n"
    "standard error, unless -o is given, and the command's exit status is passed on.\n"
    "\n"
    "  --keep TRACE  keep the trace, to try changes on it\n"
    "\n"
    "It also takes the options of smpsim itself and of smpsim record.\n"
    "\n"
    "Examples:\n"
    "  smpsim predict --as-cpus 16 --cpus 1-16 -- git grep mutex\n"
    "  smpsim predict --delay 5s --duration 2s --saturated -- ./server\n"};
