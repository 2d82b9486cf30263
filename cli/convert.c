/* smpsim convert */
#include <string.h>

#include "cli/commands.h"
#include "cli/deliver.h"
#include "report/output.h"
#include "sim/text.h"
#include "traces/trace.h"

static bool is_text_wanted(const Options *options, bool is_input_binary) {
    if (options->format)
        return strcmp(options->format, "text") == 0;
    if (!options->output || matches_pattern("*.txt", options->output))
        return true;
    return is_input_binary && !matches_pattern("*.bin", options->output);
}

static bool write_copy(const Options *options, TraceReader *reader, Error *error) {
    Output output;
    if (!output_open(&output, options->output, stdout, error))
        return false;
    TraceWriter writer;
    trace_writer_open(&writer, output.stream, !is_text_wanted(options, reader->is_binary));
    bool is_copied = trace_copy(reader, &writer, error);
    writer.has_failed |= !is_copied; /* so that a stream does not end as if it were whole */
    Error closing;
    if (trace_writer_close(&writer, is_copied ? error : &closing))
        return output_commit(&output, error);
    output_discard(&output);
    return false;
}

static bool run(const Options *options, int *status, Error *error) {
    (void)status;
    if (options->inputs.count != 1)
        return FAIL(error, ERROR_INPUT, "smpsim convert: name one trace to convert");
    if (options->format && strcmp(options->format, "text") != 0 &&
        strcmp(options->format, "binary") != 0)
        return FAIL(error, ERROR_INPUT,
                    "--format: \"%s\" is not a form of trace; choose from text, binary",
                    options->format);
    TraceReader reader;
    if (!refuse_to_overwrite(options, options->inputs.items[0], error) ||
        !trace_reader_open(&reader, options->inputs.items[0], error))
        return false;
    bool is_done = write_copy(options, &reader, error);
    trace_reader_close(&reader);
    return is_done;
}

const Command CONVERT_COMMAND = {
    "convert", "of", false, run,
    "Usage: smpsim convert TRACE [-o FILE] [--format text|binary]\n"
    "\n"
    "Turns a binary trace into text, or a text trace into binary. Standard output and\n"
    "a FILE that ends in .txt get text, and one that ends in .bin gets binary.\n"
    "\n"
    "Example:\n"
    "  smpsim convert app.trace -o app.txt\n"};
