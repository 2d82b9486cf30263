#include "cli/timeline.h"

#include <string.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/text.h"
#include "cpu/simulate.h"
#include "report/timeline.h"

static bool parse_part(const char *text, size_t length, double *nanoseconds) {
    char part[64];
    snprintf(part, sizeof part, "%.*s", (int)length, text);
    *nanoseconds = 0;
    return strcmp(part, "0") == 0 || (parse_nanoseconds(part, nanoseconds) && *nanoseconds >= 0);
}

/* In nanoseconds. */
static bool parse_window(const char *text, Window *window, Error *error) {
    *window = (Window){0, INFINITY};
    const char *plus = text ? strchr(text, '+') : NULL;
    const char *length = plus ? plus + 1 : text;
    return !text ||
           ((!plus || parse_part(text, (size_t)(plus - text), &window->start)) &&
            parse_part(length, strlen(length), &window->length) && window->length > 0) ||
           FAIL(error, ERROR_INPUT,
                "--window: expected LENGTH or START+LENGTH, like 2ms+500us, not \"%s\"", text);
}

bool timeline_check(const Options *options, Error *error) {
    if (!options->timeline)
        return !options->window || FAIL(error, ERROR_INPUT, "--window: it needs --timeline FILE");
    if (strcmp(options->timeline, "-") == 0)
        return FAIL(error, ERROR_INPUT, "--timeline: it needs a file's name");

    return parse_window(options->window, &(Window){0}, error) &&
           output_check(options->timeline, error);
}

static bool watch_run(const Options *options, const Experiment *experiment, Window window,
                      FILE *out, Error *error) {
    Timeline *timeline = timeline_open(out, experiment, window);
    if (!timeline)
        return FAIL_NO_MEMORY(error);
    Run run;
    SimulationOptions watched = {.observer = timeline_observer(timeline),
                                 .cancel = timeline_end_flag(timeline)};
    bool has_run = simulate(experiment, watched, &run, error) || *watched.cancel;
    run_free(&run);
    bool is_full;
    if (!timeline_close(timeline, &window, &is_full))
        return FAIL_NO_MEMORY(error);
    if (has_run && window.length == 0)
        return FAIL(error, ERROR_INPUT, "--window: the run ends before the window starts");
    if (is_full)
        fprintf(
            stderr,
            "%s: it holds %.4g ms of the run on %u CPUs, up to its limit of %d events; --window "
            "chooses another stretch\n",
            options->timeline, window.length * experiment->model->machine.step_ns / 1e6,
            experiment->cpus, MOST_TIMELINE_EVENTS);
    return has_run;
}

bool timeline_write(const Options *options, const Scenario *scenario, Error *error) {
    const Experiment *experiment = &scenario->experiments.items[scenario_base_count(scenario) - 1];
    double step_ns = experiment->model->machine.step_ns;
    Window window;
    Output output;
    if (!parse_window(options->window, &window, error) ||
        !output_open(&output, options->timeline, NULL, error))
        return false;
    Window in_steps = {window.start / step_ns, window.length / step_ns};
    return output_finish(&output, watch_run(options, experiment, in_steps, output.stream, error),
                         error);
}
