/* The text form of a lock trace, read as records. */
#pragma once

#include "traces/record.h"
#include "traces/source.h"

bool text_read_header(Source *source, Error *error);

/* The record's texts last until the next call. */
bool text_read_record(Source *source, Record *record, Error *error);
