#include "cli/deliver.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/layout.h"
#include "base/text.h"
#include "capture/launch/executable.h"
#include "results/formats/lock_stat.h"

static bool is_same_file(const char *output, const char *input) {
    struct stat written;
    struct stat read;
    return output && stat(output, &written) == 0 && S_ISREG(written.st_mode) &&
           stat(input, &read) == 0 && read.st_dev == written.st_dev &&
           read.st_ino == written.st_ino;
}

typedef struct {
    const char *option, *path;
} OutputOption;

enum { OUTPUT_OPTION_COUNT = 3 };

static void list_outputs(const Options *options, OutputOption outputs[OUTPUT_OPTION_COUNT]) {
    outputs[0] = (OutputOption){"-o", options->output};
    outputs[1] = (OutputOption){"--timeline", options->timeline};
    outputs[2] = (OutputOption){"--keep", options->keep};
}

static bool refuse_file(const Options *options, const char *input, const char *what, Error *error) {
    OutputOption outputs[OUTPUT_OPTION_COUNT];
    list_outputs(options, outputs);

    for (size_t i = 0; i < OUTPUT_OPTION_COUNT; i++)
        if (is_same_file(outputs[i].path, input))
            return FAIL(error, ERROR_INPUT, "%s: %s is %s; choose another name", outputs[i].option,
                        outputs[i].path, what);
    return true;
}

bool refuse_to_overwrite(const Options *options, const char *input, Error *error) {
    return refuse_file(options, input, "an input", error);
}

/* Neither need exist yet. */
static bool are_same_place(const char *a, const char *b) {
    const char *paths[] = {a, b};
    struct stat folders[2];
    for (size_t i = 0; i < 2; i++) {
        char folder[4096];
        snprintf(folder, sizeof folder, "%.*s.", (int)(file_name_of(paths[i]) - paths[i]),
                 paths[i]);
        if (stat(folder, &folders[i]) != 0)
            return false;
    }
    return strcmp(file_name_of(a), file_name_of(b)) == 0 &&
           folders[0].st_dev == folders[1].st_dev && folders[0].st_ino == folders[1].st_ino;
}

static bool refuse_shared_outputs(const Options *options, Error *error) {
    static const char *const purposes[OUTPUT_OPTION_COUNT] = {"the results", "the timeline"};
    OutputOption outputs[OUTPUT_OPTION_COUNT];
    list_outputs(options, outputs);
    for (size_t i = 0; i < OUTPUT_OPTION_COUNT; i++)
        for (size_t earlier = 0; outputs[i].path && earlier < i; earlier++)
            if (outputs[earlier].path && are_same_place(outputs[earlier].path, outputs[i].path))
                return FAIL(error, ERROR_INPUT, "%s: %s is for %s; choose another name",
                            outputs[i].option, outputs[i].path, purposes[earlier]);
    return true;
}

/* Any word of the command may be the real program, as after env or python3. */
bool check_output_names(const Options *options, Error *error) {
    char path[4096];
    for (char **word = options->program; word && *word; word++) {
        bool is_first = word == options->program;
        if ((!is_first && !refuse_file(options, *word, "named in the command", error)) ||
            (locate_command(*word, path, sizeof path) &&
             !refuse_file(options, path, "the program itself", error)))
            return false;
    }
    return refuse_shared_outputs(options, error);
}

static const Format *format_asked_for(const Options *options, Error *error) {
    return options->format   ? format_named(options->format, error)
           : options->output ? format_of_path(options->output)
                             : NULL;
}

bool deliver_check(const Options *options, Error *error) {
    if (options->format && !format_named(options->format, error)) {
        error_prefix(error, "--format: ");
        return false;
    }
    const Format *format = format_asked_for(options, error);
    if (options->shard && format && format->write != report_as_json)
        return FAIL(error, ERROR_INPUT,
                    "--shard: a shard is written as JSON; give smpsim merge the format %s",
                    format->name);
    return output_check(options->output, error);
}

static const Format *choose_format(const Options *options, Error *error) {
    const Format *format = format_asked_for(options, error);
    if (!format && !options->shard && options->output && strchr(file_name_of(options->output), '.'))
        fprintf(stderr, "%s: warning: its extension names no format, so it gets a table\n",
                options->output);
    return format ? format : format_named(options->shard ? "json" : "table", error);
}

bool stderr_is_for_people(const Options *options) {
    const Format *format = format_asked_for(options, &(Error){0});
    return options->output || !format || format->write == table_write || isatty(STDERR_FILENO);
}

static void put_line(const char *start, const char *text) {
    fputs(start, stderr);
    put_printable(stderr, text);
    fputc('\n', stderr);
}

/* What a table would have shown the user, and a file or a program will not. */
static void tell_on_stderr(const Options *options, const Results *results, const Format *format) {
    for (size_t i = 0; i < results->note_count; i++)
        if (results->notes[i].is_warning)
            put_line("warning: ", results->notes[i].text);
    if (format->write == report_as_lock_stat && results->run_count > 1)
        fprintf(stderr,
                "warning: lock_stat has room for one run, and gets the first variant's on %u CPUs; "
                "choose another with --cpus\n",
                lock_stat_run(results)->cpus);
    if (results->conclusion && options->command->runs_program)
        put_line("smpsim: ", results->conclusion);
}

bool deliver(const Options *options, const Results *results, FILE *usual, Error *error) {
    const Format *format = choose_format(options, error);
    if (options->output || (format->write != table_write && usual != stderr))
        tell_on_stderr(options, results, format);
    Output output;
    if (!output_open(&output, options->output, usual, error))
        return false;
    if (format->write(output.stream, results, options->show))
        return output_commit(&output, error);
    output_discard(&output);
    return FAIL_NO_MEMORY(error);
}
