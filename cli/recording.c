#include "cli/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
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
    return check_step(options, error) && output_check(trace, error) &&
           (!(options->checks || options->reruns) || prepare_reruns(recording, options, error));
}

void recording_close(Recording *recording) {
    if (recording->input)
        same_input_close(recording->input);
    free(recording->input);
    free(recording->replaced);
    free(recording->old_copy);
}

static void divert(Recording *recording, const char *path) {
    fprintf(stderr, "smpsim: the command failed, so %s is left as it was, and this trace is %s\n",
            recording->trace, path);
    snprintf(recording->trace, sizeof recording->trace, "%s", path);
}

static bool set_old_trace_aside(Recording *recording, const char *path, Error *error) {
    if (!(recording->replaced = strdup(path)) ||
        !(recording->old_copy = free_name_beside(path, ".old")))
        return FAIL_NO_MEMORY(error);
    return rename(path, recording->old_copy) == 0 ||
           FAIL(error, ERROR_SYSTEM, "%s: cannot replace it: %s", path, strerror(errno));
}

bool recording_keep(Recording *recording, Output *output, bool is_whole, Error *error) {
    if (is_whole && command_has_failed(recording->end))
        is_whole = output_spare_old_file(output, ".failed") || FAIL_NO_MEMORY(error);
    else if (is_whole && recording->end.how == ENDING_RUNNING && output_replaces_data(output))
        is_whole = set_old_trace_aside(recording, output->target, error);
    if (is_whole && output->name != recording->trace)
        divert(recording, output->name);
    return output_finish(output, is_whole, error);
}

void recording_settle(Recording *recording) {
    if (!recording->old_copy)
        return;
    if (access(recording->replaced, F_OK) != 0) { /* the new one could not be written */
        rename(recording->old_copy, recording->replaced);
    } else if (command_has_failed(recording->end)) {
        char *aside = free_name_beside(recording->replaced, ".failed");
        if (aside && rename(recording->replaced, aside) == 0 &&
            rename(recording->old_copy, recording->replaced) == 0)
            divert(recording, aside);
        free(aside);
    } else {
        unlink(recording->old_copy);
    }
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
