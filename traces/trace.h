/* Loading traces. */
#pragma once

#include "sim/model.h"
#include "traces/formats/reader.h"
#include "traces/formats/writer.h"

/* Compiles the files, such as one for each CPU, into one program. Returns NULL on failure. If it
 * `salvages`, a file is used up to any damage, and the program warns of that. */
Program *trace_load(const char *const *paths, size_t path_count, double step_ns, bool salvages,
                    Error *error);

/* Checks the records as loading does, and writes them out again. A writer of lock traces gets
 * what is extracted from an instruction trace. Unless `damage` is NULL it salvages, and sets that.
 */
bool trace_copy(TraceReader *reader, TraceWriter *writer, Error *damage, Error *error);

/* Whether a file's content marks it as a trace. */
bool trace_is_recognized(const char *path);

/* Clones if that keeps the trace's meaning, else replays as recorded; `reason` says why. */
Replay trace_default_replay(const Program *program, const char **reason);
