#include "cli/deliver.h"

#include <string.h>
#include <sys/stat.h>

#include "base/layout.h"
#include "base/text.h"
#include "results/formats/lock_stat.h"

static bool is_same_file(const char *output, const char *input) {
    struct stat written;
    struct stat read;
    return output && stat(output, &written) == 0 && S_ISREG(written.st_mode) &&
           stat(input, &read) == 0 && read.st_dev == written.st_dev &&
           read.st_ino == written.st_ino;
}

bool refuse_to_overwrite(const Options *options, const char *input, Error *error) {
    if (is_same_file(options->output, input))
        return FAIL(error, ERROR_INPUT, "-o: %s is an input; choose another name", options->output);
    if (is_same_file(options->timeline, input))
        return FAIL(error, ERROR_INPUT, "--timeline: %s is an input; choose another name",
                    options->timeline);
    return true;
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
