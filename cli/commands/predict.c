/* smpsim predict */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/predict/predict.h"
#include "base/layout.h"
#include "base/text.h"
#include "capture/sources/preload/rerun.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "cli/progress.h"
#include "cli/recording.h"
#include "cli/scenario_command.h"

static bool sweep_and_advise(const Scenario *scenario, SweepOptions options, Results *results,
                             Error *error) {
    return predict_from(scenario, options, progress_begin, results, error);
}

/* The prediction is still worth having if this fails. */
static RealityCheck run_again(const Options *options, const Recording *recording, int *status) {
    Rerun rerun = {options->program, (uint32_t)options->told_cpus, recording->input, recording->end,
                   recording->has_left_processes};
    RealityCheck check = {.cpus = rerun_cpus(rerun.told_cpus)};
    Error error;
    if (!rerun_obstacle(&rerun))
        fprintf(stderr, "smpsim: running it twice more, on 1 CPU and on %u\n", check.cpus);
    if (rerun_for_speedup(&rerun, &check.measured, &error))
        return check;
    fprintf(stderr, "warning: %s\n", error.message);
    if (rerun.end.how == ENDING_INTERRUPTED && *status == 0)
        *status = 128 + (int)rerun.end.signal;
    return (RealityCheck){0};
}

static void announce(const Options *options) {
    if (!options->kernel && stderr_is_for_people(options))
        fprintf(stderr,
                "smpsim: telling %s that it has %u CPU%s, so it may use more memory than usual "
                "(--as-cpus changes that)\n",
                file_name_of(options->program[0]), (unsigned)options->told_cpus,
                plural((double)options->told_cpus));
    else
        progress_announce("recording", options->program[0]);
}

static bool simulate(const Options *options, const Recording *recording, int *status,
                     Error *error) {
    Options own = *options;
    own.inputs = (Texts){(const char *[]){recording->trace}, .count = 1};
    own.keep = NULL; /* it is an input from here on */
    ScenarioCommand command = {sweep_and_advise,
                               .allows_excerpts = true,
                               .follows_bends = !options->cpus,
                               .usual_show = SHOW_ANSWER,
                               .usual_stream = stderr,
                               .keeps_partial_results = true,
                               .check = options->checks ? run_again(options, recording, status)
                                                        : (RealityCheck){0},
                               .command_end = recording->end};
    if (scenario_command_run(command, &own, status, error))
        return options->keep || unlink(recording->trace) == 0 || errno == ENOENT;
    error_append(error, "\nThe recording is kept. To try again: smpsim %s", recording->trace);
    return false;
}

static bool record_and_simulate(const Options *options, const char *trace, int *status,
                                Error *error) {
    Recording recording;
    bool is_open = recording_open(&recording, options, trace, error);
    if (is_open)
        announce(options);
    bool is_recorded = is_open && record_program(options, &recording, error);
    *status = (int)recording.end.status;
    bool is_done = is_recorded && simulate(options, &recording, status, error);
    recording_close(&recording);
    return is_done;
}

/* The trace is named after the program, since the results are named after the trace. */
static bool predict(const Options *options, int *status, Error *error) {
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

static bool run(const Options *options, int *status, Error *error) {
    Options own = *options;
    own.runs_on_one_cpu = true;
    uint32_t most_cpus;
    if (!scenario_command_check(options, &most_cpus, error))
        return false;
    if (!own.told_cpus && !own.kernel) /* a guest's few CPUs stand for any number */
        own.told_cpus = most_cpus;
    return predict(&own, status, error);
}

const Command PREDICT_COMMAND = {
    "predict",
    FOR_PREDICT,
    true,
    run,
    .help = "Usage: smpsim predict [OPTION]... -- COMMAND...\n"
            "\n"
            "Runs a command once, on one CPU, while telling it that it has many. Then it\n"
            "simulates the run on those, and says what limits it and what to try. That goes\n"
            "to standard error, unless -o is given. The command's exit status is passed on.\n",
    .examples = "Examples:\n"
                "  smpsim predict -- git grep mutex\n"
                "  smpsim predict --as-cpus 64 -- pigz -k big.tar\n"
                "  smpsim predict --delay 5s --duration 2s -- ./server\n"};
