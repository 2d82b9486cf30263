#include "traces/reader.h"

#include "traces/text_reader.h"

bool trace_reader_open(TraceReader *reader, const char *path, Error *error) {
    *reader = (TraceReader){0};
    if (!source_open(&reader->source, path, error))
        return false;
    reader->is_binary = source_starts_with(&reader->source, BINARY_MAGIC);
    bool has_header = reader->is_binary
                          ? binary_read_header(&reader->binary, &reader->source, error)
                          : text_read_header(&reader->source, error);
    if (!has_header)
        trace_reader_close(reader);
    return has_header;
}

bool trace_read(TraceReader *reader, Record *record, Error *error) {
    return reader->is_binary ? binary_read_record(&reader->binary, &reader->source, record, error)
                             : text_read_record(&reader->source, record, error);
}

void trace_reader_close(TraceReader *reader) {
    source_close(&reader->source);
    binary_reader_free(&reader->binary);
}
