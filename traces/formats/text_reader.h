/* The text form of a trace, read as records. */
#pragma once

#include "base/source.h"
#include "traces/formats/record.h"

bool text_read_header(Source *source, TraceHeader *header, Error *error);

/* The record's texts last until the next call. */
bool text_read_record(Source *source, TraceHeader header, Record *record, Error *error);
