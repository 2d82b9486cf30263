#include "traces/formats/writer.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

void trace_writer_open(TraceWriter *writer, FILE *out, TraceKind kind, bool is_binary) {
    *writer = (TraceWriter){.out = out, .kind = kind, .is_binary = is_binary};
    if (is_binary)
        writer->has_failed = !binary_write_header(&writer->binary, out, kind);
    else
        fprintf(out, "%s 1\n", TRACE_HEADERS[kind]);
}

static bool needs_quotes(const char *name) {
    for (; *name; name++)
        if ((unsigned char)*name <= ' ' || *name == '#' || *name == '"' || *name == 0x7f)
            return true;
    return false;
}

static bool write_name(FILE *out, const char *name) {
    fputc(' ', out);
    if (!needs_quotes(name)) {
        fputs(name, out);
        return true;
    }
    json_t *string = json_string(name);
    json_dumpf(string, out, JSON_ENCODE_ANY);
    json_decref(string);
    return string != NULL;
}

/* As short as reads back to the same number. */
static void write_amount(FILE *out, double amount) {
    char text[32];
    snprintf(text, sizeof text, "%.15g", amount);
    if (strtod(text, NULL) != amount)
        snprintf(text, sizeof text, "%.17g", amount);
    fprintf(out, " %s", text);
}

static bool write_line(FILE *out, const Record *record) {
    fputs(RECORD_SYNTAX[record->type].keyword, out);
    for (const char *operand = RECORD_SYNTAX[record->type].operands; *operand; operand++) {
        const char *text = *operand == OPERAND_NAME ? record->name : record->detail;
        if (*operand == OPERAND_TIME || *operand == OPERAND_COUNT)
            write_amount(out, record->amount);
        else if (*operand == OPERAND_ADDRESS || *operand == OPERAND_TARGET)
            fprintf(out, " 0x%" PRIx64,
                    *operand == OPERAND_ADDRESS ? record->address : record->target);
        else if (*operand == OPERAND_INTEGER)
            fprintf(out, " %" PRIu64, record->count);
        else if (text && !write_name(out, text))
            return false;
    }
    fputc('\n', out);
    return true;
}

void trace_write(TraceWriter *writer, Record record) {
    if (writer->has_failed)
        return;
    if (writer->is_binary)
        writer->has_failed = !binary_write_record(&writer->binary, writer->out, &record);
    else if (record.type != RECORD_END_OF_FILE)
        writer->has_failed = !write_line(writer->out, &record);
}

bool trace_writer_close(TraceWriter *writer, Error *error) {
    trace_write(writer, (Record){.type = RECORD_END_OF_FILE});
    binary_writer_free(&writer->binary);
    return !writer->has_failed || FAIL_NO_MEMORY(error);
}
