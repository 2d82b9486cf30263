/* Rounds off a trace that stops short, by giving a sink the records that it lacks. */
#pragma once

#include "traces/builder.h"
#include "traces/instructions/extractor.h"

/* Ends each thread of an instruction trace. */
bool salvage_streams(const Extractor *extractor, RecordSink sink, Error *error);

/* Releases what the last thread holds, and adds a thread that makes the posts that were lost. */
bool salvage_threads(const TraceBuilder *builder, RecordSink sink, Error *error);

/* By signal: how many more waits it has than posts. The caller frees it. NULL if memory runs out.
 */
int64_t *count_missing_posts(const Program *program);
