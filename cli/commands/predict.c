/* smpsim predict */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/advice/advise.h"
#include "analysis/reality.h"
#include "base/text.h"
#include "capture/rerun.h"
#include "cli/commands/commands.h"
#include "cli/deliver.h"
#include "cli/progress.h"
#include "cli/scenario_command.h"

static bool sweep_and_advise(const Scenario *scenario, SweepOptions options, Results *results,
                             Error *error) {
    if (!sweep_run(scenario, options, results, error))
        return false;
    progress_begin("Trying changes");
    if (results->is_partial ||
        (add_speedup_range(scenario, options, results, error) &&
         advise(scenario, options, ADVICE_QUICK, results, error)) ||
        (*options.interrupt && results_warn(results, "The search for advice was interrupted.")))
        return true;
    results_free(results);
    return false;
}

/* The prediction is still worth having if this fails. */
static RealityCheck run_again(const Options *options, off_t input_offset, int status) {
    Rerun rerun = {options->program, (uint32_t)options->told_cpus, input_offset, status};
    RealityCheck check = {.cpus = rerun_cpus(&rerun)};
    Error error;
    fprintf(stderr, "smpsim: running it twice more, on 1 CPU and on %u\n", check.cpus);
    if (rerun_for_speedup(&rerun, &check.measured, &error))
        return check;
    fprintf(stderr, "warning: %s\n", error.message);
    return (RealityCheck){0};
}

static bool can_check(const Options *options, Error *error) {
    if (options->delay_ns > 0 || options->duration_ns > 0)
        return FAIL(error, ERROR_INPUT,
                    "--check: it times the whole command, so it cannot go with --delay or "
                    "--duration; measure the server's rate under taskset instead");
    return rerun_cpus(&(Rerun){.told_cpus = (uint32_t)options->told_cpus}) > 1 ||
           FAIL(error, ERROR_INPUT, "--check: it needs two CPUs or more, and has one");
}

/* The trace is named after the program, since the results are named after the trace. */
static bool record_and_simulate(const Options *options, const char *trace, int *status,
                                Error *error) {
    Options own = *options;
    own.runs_on_one_cpu = true;
    own.inputs.items = &trace;
    own.inputs.count = 1;
    own.keep = NULL; /* it is an input from here on */
    off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    progress_announce("recording", options->program[0]);
    if (!record_program(&own, trace, status, error))
        return false;
    RealityCheck check =
        options->checks ? run_again(options, input_offset, *status) : (RealityCheck){0};
    if (scenario_command_run((ScenarioCommand){sweep_and_advise, .allows_excerpts = true,
                                               .usual_stream = stderr,
                                               .keeps_partial_results = true, .check = check},
                             &own, status, error))
        return options->keep || unlink(trace) == 0 || errno == ENOENT;
    error_append(error, "\nThe recording is kept. To try again: smpsim %s", trace);
    return false;
}

static bool run(const Options *options, int *status, Error *error) {
    if (!scenario_command_check(options, error) || (options->checks && !can_check(options, error)))
        return false;
    if (options->keep)
        return record_and_simulate(options, options->keep, status, error);

    char folder[3072];
    snprintf(folder, sizeof folder, "%s/smpsim-XXXXXX", temporary_folder());
    if (!mkdtemp(folder))
        return FAIL(error, ERROR_SYSTEM, "%s: cannot make it: %s", folder, strerror(errno));
    char trace[4096];
    snprintf(trace, sizeof trace, "%s/%.200s.trace", folder, file_name_of(options->program[0]));
    bool is_done = record_and_simulate(options, trace, status, error);
    rmdir(folder);
    return is_done;
}

const Command PREDICT_COMMAND = {
    "predict",
    FOR_PREDICT,
    true,
    run,
    .help = "Usage: smpsim predict [OPTION]... -- COMMAND...\n"
            "\n"
            "Records a command on one CPU, simulates it on more, and ends with the best\n"
            "advice. The results go to standard error, unless -o is given, and the command's\n"
            "exit status is passed on.\n",
    .examples = "Examples:\n"
                "  smpsim predict --as-cpus 16 --cpus 1-16 -- git grep mutex\n"
                "  smpsim predict --delay 5s --duration 2s -- ./server\n"};
