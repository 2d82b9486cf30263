#include "traces/formats/writer.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

void trace_writer_open(TraceWriter *writer, FILE *out, TraceHeader header, bool is_binary) {
    *writer = (TraceWriter){.out = out, .kind = header.kind, .is_binary = is_binary};
    if (is_binary)
        writer->has_failed = !binary_write_header(&writer->binary, out, header);
    else
        fprintf(out, "%s %u\n", TRACE_HEADERS[header.kind], header.version);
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

static bool write_operand(FILE *out, Operand operand, const Record *record) {
    switch (operand) {
    case OPERAND_TIME:
    case OPERAND_COUNT:
        write_amount(out, record->amount);
        return true;
    case OPERAND_ADDRESS:
    case OPERAND_TARGET:
        fprintf(out, " 0x%" PRIx64, operand == OPERAND_ADDRESS ? record->address : record->target);
        return true;
    case OPERAND_INTEGER:
        fprintf(out, " %" PRIu64, record->count);
        return true;
    case OPERAND_NAME:
        return write_name(out, record->name);
    case OPERAND_DETAIL:
    case OPERAND_OPTIONAL_DETAIL:
        return !record->detail || write_name(out, record->detail);
    }
    UNREACHABLE();
}

static bool write_line(FILE *out, const Record *record) {
    fputs(STATEMENTS[record->type].keyword, out);
    for (const char *operand = STATEMENTS[record->type].operands; *operand; operand++)
        if (!write_operand(out, (Operand)*operand, record))
            return false;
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
