/* Writing results where, and as, the options say. */
#pragma once

#include "base/output.h"
#include "cli/options.h"
#include "traces/formats/writer.h"

/* Fails now if delivering would, so that a long run is not wasted. */
bool deliver_check(const Options *options, Error *error);

bool deliver(const Options *options, const Results *results, FILE *usual, Error *error);

/* Fails if -o or --timeline names this input. */
bool refuse_to_overwrite(const Options *options, const char *input, Error *error);

/* Closes both, and keeps the file only if the trace `is_whole`; else the error is set already. */
bool finish_trace(TraceWriter *writer, Output *output, bool is_whole, Error *error);
