/* Reads a trace of either form as records, going by its content. */
#pragma once

#include "traces/formats/binary.h"

typedef struct {
    Source source;
    TraceHeader header;
    bool is_binary;
    BinaryReader binary;
} TraceReader;

/* Whether a source that has just been opened is a binary trace, and of which kind. */
bool trace_is_binary(const Source *source, TraceKind *kind);

/* The reader must be closed only if this succeeds. */
bool trace_reader_open(TraceReader *reader, const char *path, Error *error);

/* The same, for a reader whose source is open already. It must be closed either way. */
bool trace_reader_start(TraceReader *reader, Error *error);

/* The header for a copy of the trace, or for the lock trace that is extracted from it. */
TraceHeader trace_header_of_copy(const TraceReader *reader, bool is_extracted);

/* The record's texts last until the next call. */
bool trace_read(TraceReader *reader, Record *record, Error *error);

void trace_reader_close(TraceReader *reader);
