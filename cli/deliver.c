#include "cli/deliver.h"

#include <string.h>
#include <sys/stat.h>

#include "report/output.h"
#include "sim/text.h"

bool refuse_to_overwrite(const Options *options, const char *input, Error *error) {
    struct stat written;
    struct stat read;
    if (options->output && stat(options->output, &written) == 0 && S_ISREG(written.st_mode) &&
        stat(input, &read) == 0 && read.st_dev == written.st_dev && read.st_ino == written.st_ino)
        return FAIL(error, ERROR_INPUT, "-o: %s is an input; choose another name", options->output);
    return true;
}

bool deliver_check(const Options *options, Error *error) {
    if (options->format && !format_named(options->format, error)) {
        error_prefix(error, "--format: ");
        return false;
    }
    return output_check(options->output, error);
}

static const Format *choose_format(const Options *options, Error *error) {
    if (options->format)
        return format_named(options->format, error);
    const Format *implied = options->output ? format_of_path(options->output) : NULL;
    if (!implied && options->output && strchr(file_name_of(options->output), '.'))
        fprintf(stderr, "%s: warning: its extension names no format, so it gets a table\n",
                options->output);
    return implied ? implied : format_named("table", error);
}

bool deliver(const Options *options, const Results *results, FILE *usual, Error *error) {
    const Format *format = choose_format(options, error);
    bool hides_notes = options->output || (format->write != table_write && usual != stderr);
    for (size_t i = 0; hides_notes && i < results->note_count; i++)
        if (results->notes[i].is_warning)
            fprintf(stderr, "warning: %s\n", results->notes[i].text);
    Output output;
    if (!output_open(&output, options->output, usual, error))
        return false;
    if (format->write(output.stream, results, options->show))
        return output_commit(&output, error);
    output_discard(&output);
    return FAIL_NO_MEMORY(error);
}
