/* Reads a trace of either form as records, going by its content. */
#pragma once

#include "traces/binary.h"

typedef struct {
    Source source;
    bool is_binary;
    BinaryReader binary;
} TraceReader;

/* The reader must be closed only if this succeeds. */
bool trace_reader_open(TraceReader *reader, const char *path, Error *error);

/* The record's texts last until the next call. */
bool trace_read(TraceReader *reader, Record *record, Error *error);

void trace_reader_close(TraceReader *reader);
