#include "traces/formats/reader.h"

#include "traces/formats/text_reader.h"

bool trace_is_binary(const Source *source, TraceKind *kind) {
    bool has_instructions = source_starts_with(source, BINARY_MAGICS[TRACE_OF_INSTRUCTIONS]);
    *kind = has_instructions ? TRACE_OF_INSTRUCTIONS : TRACE_OF_LOCKS;
    return source_starts_with(source, BINARY_MAGICS[*kind]);
}

bool trace_reader_start(TraceReader *reader, Error *error) {
    reader->is_binary = trace_is_binary(&reader->source, &reader->header.kind);
    return reader->is_binary
               ? binary_read_header(&reader->binary, &reader->source, &reader->header, error)
               : text_read_header(&reader->source, &reader->header, error);
}

bool trace_reader_open(TraceReader *reader, const char *path, Error *error) {
    *reader = (TraceReader){0};
    if (!source_open(&reader->source, path, error))
        return false;
    bool has_header = trace_reader_start(reader, error);
    if (!has_header)
        trace_reader_close(reader);
    return has_header;
}

TraceHeader trace_header_of_copy(const TraceReader *reader, bool is_extracted) {
    if (!is_extracted)
        return reader->header;
    uint32_t latest = trace_latest_version(TRACE_OF_LOCKS);
    return (TraceHeader){TRACE_OF_LOCKS,
                         reader->header.version < latest ? reader->header.version : latest};
}

bool trace_read(TraceReader *reader, Record *record, Error *error) {
    return reader->is_binary
               ? binary_read_record(&reader->binary, &reader->source, reader->header, record, error)
               : text_read_record(&reader->source, reader->header, record, error);
}

void trace_reader_close(TraceReader *reader) {
    source_close(&reader->source);
    binary_reader_free(&reader->binary);
}
