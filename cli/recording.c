#include "cli/recording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/sources/preload/rerun.h"
#include "cli/commands.h"

static bool check_step(const Options *options, Error *error) {
    if (options->step_ns > 0 && !options->is_deep && !options->kernel &&
        !options->traces_instructions)
        return FAIL(error, ERROR_INPUT, "--step: it needs --deep%s",
                    options->command == &RECORD_COMMAND ? ", --instructions or --kernel"
                                                        : " or --kernel");
    return options->step_ns <= 1e6 ||
           FAIL(error, ERROR_INPUT, "--step: expected one instruction's time, up to 1ms");
}

static bool check_source(const Options *options, Error *error) {
    return !options->supervises ||
           !(options->is_deep || options->kernel || options->traces_instructions) ||
           FAIL(error, ERROR_INPUT,
                "--supervise: it cannot go with --deep, --instructions or --kernel");
}

static bool check_reruns(const Options *options, Error *error) {
    if (options->reruns && !options->is_deep)
        return FAIL(error, ERROR_INPUT, "it times the instructions of --deep, and needs that");
    if (options->delay_ns > 0 || options->duration_ns > 0)
        return FAIL(error, ERROR_INPUT,
                    "it times the whole command, so it cannot go with --delay or --duration; %s",
                    options->checks ? "measure the server's rate under taskset instead"
                                    : "give an instruction's time with --step instead");
    return !options->checks || rerun_cpus((uint32_t)options->told_cpus) > 1 ||
           FAIL(error, ERROR_INPUT, "it needs two CPUs or more, and has the use of one");
}

static bool prepare_reruns(Recording *recording, const Options *options, Error *error) {
    if (check_reruns(options, error) &&
        ((recording->input = malloc(sizeof *recording->input)) || FAIL_NO_MEMORY(error)) &&
        same_input_open(recording->input, options->program, error))
        return true;
    error_prefix(error, "%s: ", options->checks ? "--check" : "--rerun");
    return false;
}

bool recording_open(Recording *recording, const Options *options, const char *trace, Error *error) {
    *recording = (Recording){.input = NULL};
    snprintf(recording->trace, sizeof recording->trace, "%s", trace);
    return check_source(options, error) && check_step(options, error) &&
           output_check(trace, error) &&
           (!(options->checks || options->reruns) || prepare_reruns(recording, options, error));
}

void report_warnings(const Options *options, const Warnings *warnings) {
    for (size_t i = 0; options->command == &RECORD_COMMAND && i < warnings->doubts.count; i++)
        if (!doubt_has_size(warnings->doubts.items[i]))
            fprintf(stderr, "warning: " CANNOT_TELL ": %s\n", warnings->doubts.items[i].place);
    for (size_t i = 0; options->command == &RECORD_COMMAND && i < warnings->texts.count; i++)
        fprintf(stderr, "warning: %s\n", warnings->texts.items[i]);
}

void report_failure(const Options *options, const Recording *recording) {
    if (options->command != &RECORD_COMMAND || !command_has_failed(recording->end))
        return;
    Arena arena = {0};
    const char *text = describe_failure(recording->end, &arena);
    fprintf(stderr, "warning: %s\n", text ? text : "the command failed");
    arena_free(&arena);
}

void report_recording(const Options *options, const Recording *recording,
                      const CaptureSummary *summary) {
    report_failure(options, recording);
    report_warnings(options, &summary->warnings);
    if (options->command == &RECORD_COMMAND && isatty(STDERR_FILENO) &&
        !command_has_failed(recording->end))
        fprintf(stderr,
                "smpsim: recorded %" PRIu64 " acquisitions by %u threads; next, try: smpsim %s\n",
                summary->acquisitions, summary->threads, recording->trace);
}
