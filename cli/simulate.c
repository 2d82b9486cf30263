/* smpsim SCENARIO.lua|TRACE... */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/sweep.h"
#include "cli/commands.h"
#include "cli/lua_timer.h"
#include "report/output.h"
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
    struct stat output;
    bool exists = options->output && stat(options->output, &output) == 0 && S_ISREG(output.st_mode);
    for (size_t i = 0; exists && i < scenario->files.count; i++) {
        struct stat input;
        if (stat(scenario->files.items[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return FAIL(error, ERROR_INPUT, "-o: %s is an input; choose another name",
                        options->output);
    }
    if (options->show == SHOW_INTERVALS && scenario->experiments.items[0].run.interval == 0)
        return FAIL(error, ERROR_INPUT,
                    "--show: intervals need a length; add, for example, --set run.interval=1ms");
    return output_check(options->output, error);
}

static const Format *choose_format(const Options *options, Error *error) {
    if (options->format)
        return options->format;
    const Format *implied = options->output ? format_of_path(options->output) : NULL;
    if (!implied && options->output && strchr(file_name_of(options->output), '.'))
        fprintf(stderr, "%s: warning: its extension names no format, so it gets a table\n",
                options->output);
    return implied ? implied : format_named("table", error);
}

static bool write_results(const Options *options, const Results *results, Error *error) {
    const Format *format = choose_format(options, error);
    bool shows_notes = format->write == table_write && !options->output;
    for (size_t i = 0; !shows_notes && i < results->note_count; i++)
        if (results->notes[i].is_warning)
            fprintf(stderr, "warning: %s\n", results->notes[i].text);
    Output output;
    if (!output_open(&output, options->output, error))
        return false;
    if (format->write(output.stream, results, options->show))
        return output_commit(&output, error);
    output_discard(&output);
    return FAIL_NO_MEMORY(error);
}

static void show_progress(size_t done, size_t total) {
    if (done * 100 / total != (done - 1) * 100 / total)
        fprintf(stderr, "\rSimulating: %zu of %zu replications (%zu%%)", done, total,
                done * 100 / total);
}

static bool run_scenario(const Options *options, const Scenario *scenario, Error *error) {
    bool has_terminal = isatty(STDERR_FILENO);
    SweepOptions sweep = {options->jobs, has_terminal ? show_progress : NULL};
    Results results;
    bool has_run = sweep_run(scenario, sweep, &results, error);
    if (has_terminal)
        fprintf(stderr, "\r%64s\r", "");
    bool is_written = has_run && write_results(options, &results, error);
    results_free(&results);
    return is_written;
}

bool command_simulate(const Options *options, Error *error) {
    ScenarioRequest request;
    Scenario scenario;
    if (!make_request(options, &request, error) || !scenario_load(&request, &scenario, error))
        return false;
    bool is_done =
        check_output(options, &scenario, error) && run_scenario(options, &scenario, error);
    scenario_free(&scenario);
    return is_done;
}
