#include "cli/scenario_command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/predict/confidence.h"
#include "base/ctrl_c.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/deliver.h"
#include "cli/lua_timer.h"
#include "cli/progress.h"
#include "cli/timeline.h"
#include "results/formats/load.h"
#include "script/script.h"
#include "traces/trace.h"

/* A signal handler can only reach globals. */
static atomic_bool is_interrupted;
static volatile sig_atomic_t interrupting_signal;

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

static bool make_request(ScenarioCommand command, const Options *options, ScenarioRequest *request,
                         Error *error) {
    const char *const *inputs = options->inputs.items;
    const char *name = options->command->name;
    if (options->inputs.count == 0)
        return FAIL(error, ERROR_INPUT,
                    "smpsim: name a scenario or a trace\n"
                    "Usage: smpsim %s%sSCENARIO.lua|TRACE [OPTION]...  (see --help)",
                    name, *name ? " " : "");
    for (size_t i = 0; options->inputs.count > 1 && i < options->inputs.count; i++)
        if (is_scenario(inputs[i]))
            return FAIL(error, ERROR_INPUT, "%s: a scenario is run alone, but \"%s\" was given too",
                        inputs[i], inputs[i == 0]);
    *request = (ScenarioRequest){
        .path = is_scenario(inputs[0]) ? inputs[0] : NULL,
        .traces = inputs,
        .trace_count = options->inputs.count,
        .cpus = options->cpus,
        .sweep_at_least_to = (uint32_t)options->told_cpus,
        .machine = options->machine,
        .seed = options->seed,
        .assignments = options->assignments.items,
        .assignment_count = options->assignments.count,
        .needs_interval = command.needs_interval,
        .allows_excerpts = command.allows_excerpts,
        .salvages = options->salvages,
        .command = command.command_end,
        .print_to = stderr,
        .watch = lua_timer_watch,
    };
    return true;
}

static bool parse_shard(const char *text, SweepOptions *sweep, Error *error) {
    double index = 0;
    double count = 0;
    const char *slash = parse_number(text, &index);
    const char *end = slash && *slash == '/' ? parse_number(slash + 1, &count) : NULL;
    if (!end || *end || index < 1 || index > count || count > MAX_RUNS || index != floor(index) ||
        count != floor(count))
        return FAIL(
            error, ERROR_INPUT,
            "--shard: expected I/N, like 3/8, with I from 1 to N and N up to %d, not \"%s\"",
            MAX_RUNS, text);
    sweep->shard = (uint32_t)index;
    sweep->shard_count = (uint32_t)count;
    return true;
}

static bool check_plan(ScenarioCommand command, const Options *options, const Scenario *scenario,
                       Error *error) {
    for (size_t i = 0; i < scenario->files.count; i++)
        if (!refuse_to_overwrite(options, scenario->files.items[i], error))
            return false;
    if (command.needs_one_cpu_count && options->cpus && scenario_base_count(scenario) > 1)
        return FAIL(error, ERROR_INPUT, "--cpus: smpsim %s takes one CPU count, not \"%s\"",
                    options->command->name, options->cpus);
    if (options->show == SHOW_INTERVALS && scenario->experiments.items[0].run.interval == 0)
        return FAIL(error, ERROR_INPUT,
                    "--show: intervals need a length; add, for example, --set run.interval=1ms");
    return deliver_check(options, error) && timeline_check(options, error);
}

static void interrupt(int number, siginfo_t *details, void *context) {
    (void)context;
    ctrl_c_note(details);
    interrupting_signal = number;
    is_interrupted = true;
}

/* A batch system sends SIGTERM at its time limit. A signal that is ignored stays so. */
static bool run_until_interrupted(ScenarioCommand command, const Scenario *scenario,
                                  SweepOptions options, Results *results, Error *error) {
    static const int numbers[] = {SIGINT, SIGTERM};
    struct sigaction usual[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &usual[i]) == 0 && usual[i].sa_handler != SIG_IGN)
            sigaction(
                numbers[i],
                &(struct sigaction){.sa_sigaction = interrupt, .sa_flags = SA_RESTART | SA_SIGINFO},
                NULL);
    options.interrupt = &is_interrupted;
    bool has_run = command.make_results(scenario, options, results, error);
    for (size_t i = 0; !is_interrupted && i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &usual[i], NULL);
    if (!has_run || !results->is_partial || results->run_count > 0)
        return has_run;
    results_free(results);
    return FAIL(error, ERROR_SYSTEM, "smpsim: interrupted before any run had finished");
}

/* A doubt that has no range could hide any speed-up. */
static bool passes_gate(const Results *results, double wanted) {
    const Run *last = curve_last(curve_from(results, 0));
    double least =
        results->range.most > 0 ? fmin(results->range.least, last->speedup) : last->speedup;
    if (results_doubt(results) && !(results->range.most > 0))
        fprintf(stderr, "smpsim: the speed-up is not known, so it may be under --min-speedup %g\n",
                wanted);
    else if (least < wanted)
        fprintf(stderr, "smpsim: the speed-up on %u CPUs %s %.3gx, under --min-speedup %g\n",
                last->cpus, last->speedup < wanted ? "is" : "may be",
                last->speedup < wanted ? last->speedup : least, wanted);
    else
        return true;
    return false;
}

static bool run_scenario(ScenarioCommand command, const Options *options, const Scenario *scenario,
                         int *status, Error *error) {
    SweepOptions sweep = {(uint32_t)options->jobs, .on_progress = progress_count,
                          .follows_bends = command.follows_bends};
    if (options->shard && !parse_shard(options->shard, &sweep, error))
        return false;
    progress_begin("Simulating");
    Results results;
    bool has_run = command.keeps_partial_results
                       ? run_until_interrupted(command, scenario, sweep, &results, error)
                       : command.make_results(scenario, sweep, &results, error);
    if (has_run && command.check.cpus > 0 && !is_interrupted)
        has_run = judge_by_real_run(scenario, sweep, command.check, &results, error);
    progress_clear();
    Options own = *options;
    own.show = options->show == SHOW_SUMMARY ? command.usual_show : options->show;
    bool is_written =
        has_run && deliver(&own, &results, command.usual_stream, error) &&
        (!options->timeline || is_interrupted || timeline_write(options, scenario, error));
    if (is_written && options->least_speedup > 0 && *status == 0 &&
        !passes_gate(&results, options->least_speedup))
        *status = ERROR_TOO_SLOW;
    results_free(&results);
    return is_written;
}

static void point_to_convert(const char *path, Error *error) {
    struct stat status;
    Source source;
    if (matches_pattern("*.lua", path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !source_open(&source, path, &(Error){0}))
        return;
    if (results_are_recognized(&source))
        error_append(
            error, "\n  (results and other tools' tables are read by smpsim convert and compare)");
    source_close(&source);
}

bool scenario_command_run(ScenarioCommand command, const Options *options, int *status,
                          Error *error) {
    ScenarioRequest request;
    Scenario scenario;
    if (!make_request(command, options, &request, error))
        return false;
    if (!request.path) /* a scenario may print */
        progress_begin("Loading the trace");
    bool is_loaded = scenario_load(&request, &scenario, error);
    progress_clear();
    if (!is_loaded) {
        point_to_convert(options->inputs.items[0], error);
        return false;
    }
    bool is_done = check_plan(command, options, &scenario, error) &&
                   run_scenario(command, options, &scenario, status, error);
    scenario_free(&scenario);
    if (is_interrupted)
        *status = 128 + interrupting_signal;
    return is_done;
}

static bool check_with_stand_in(Options options, const char *path, uint32_t *most_cpus,
                                Error *error) {
    options.inputs = (Texts){&path, .count = 1};
    ScenarioRequest request;
    Scenario scenario;
    if (!make_request((ScenarioCommand){0}, &options, &request, error))
        return false;
    request.has_stand_in = true;
    request.print_to = NULL;
    if (!scenario_load(&request, &scenario, error))
        return false;
    bool is_sound = check_plan((ScenarioCommand){0}, &options, &scenario, error);
    *most_cpus = 0;
    for (size_t i = 0; i < scenario.experiments.count; i++)
        if (scenario.experiments.items[i].cpus > *most_cpus)
            *most_cpus = scenario.experiments.items[i].cpus;
    scenario_free(&scenario);
    return is_sound;
}

bool scenario_command_check(const Options *options, uint32_t *most_cpus, Error *error) {
    FILE *stand_in = output_open_scratch(error);
    if (!stand_in)
        return false;
    fputs("smpsim-trace 1\nmachine lock_cost 1\nthread a\nwork 1000\n", stand_in);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(stand_in));
    bool is_sound =
        (fflush(stand_in) == 0 || FAIL(error, ERROR_SYSTEM, "%s: cannot write there: %s",
                                       temporary_folder(), strerror(errno))) &&
        check_with_stand_in(*options, path, most_cpus, error);
    fclose(stand_in);
    if (!is_sound &&
        strncmp(error->message, path, strlen(path)) == 0) { /* the user knows no such file */
        Error cause = *error;
        error_set(error, cause.kind, "smpsim %s%s", options->command->name,
                  cause.message + strlen(path));
    }
    return is_sound;
}
