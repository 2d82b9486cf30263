/* Writes records as a trace of either form. */
#pragma once

#include "traces/formats/binary.h"

typedef struct {
    FILE *out;
    TraceKind kind;
    bool is_binary;
    bool has_failed; /* for lack of memory; write errors are left on the stream */
    BinaryWriter binary;
} TraceWriter;

void trace_writer_open(TraceWriter *writer, FILE *out, TraceHeader header, bool is_binary);
void trace_write(TraceWriter *writer, Record record);

/* Ends the trace, and frees the writer. */
bool trace_writer_close(TraceWriter *writer, Error *error);
