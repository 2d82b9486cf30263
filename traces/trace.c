#include "traces/trace.h"

#include <string.h>

#include "traces/builder.h"

/* Also copies the records, unless `copy` is NULL. */
static bool add_records(TraceBuilder *builder, TraceReader *reader, TraceWriter *copy,
                        Error *error) {
    for (Record record;;) {
        if (!trace_read(reader, &record, error) ||
            !builder_add(builder, &record, &reader->source, error))
            return false;
        if (record.type == RECORD_END_OF_FILE)
            return true;
        if (copy)
            trace_write(copy, record);
    }
}

static bool add_files(TraceBuilder *builder, const char *const *paths, size_t count, Error *error) {
    TraceReader reader = {0};
    for (size_t i = 0; i < count; i++) {
        if (!trace_reader_open(&reader, paths[i], error))
            return false;
        bool is_added = add_records(builder, &reader, NULL, error);
        trace_reader_close(&reader);
        if (!is_added)
            return false;
    }
    return builder_finish(builder, error) || source_blame(&reader.source, error);
}

Program *trace_load(const char *const *paths, size_t path_count, double step_ns, Error *error) {
    TraceBuilder builder = {.program = program_new(), .step_ns = step_ns};
    bool is_loaded =
        builder.program ? add_files(&builder, paths, path_count, error) : FAIL_NO_MEMORY(error);
    builder_free(&builder);
    if (is_loaded)
        return builder.program;
    program_free(builder.program);
    return NULL;
}

bool trace_copy(TraceReader *reader, TraceWriter *writer, Error *error) {
    TraceBuilder builder = {.program = program_new(), .step_ns = 1};
    bool is_copied =
        builder.program ? add_records(&builder, reader, writer, error) : FAIL_NO_MEMORY(error);
    builder_free(&builder);
    program_free(builder.program);
    return is_copied;
}

bool trace_is_recognized(const char *path) {
    Source source;
    Error ignored;
    if (!source_open(&source, path, &ignored))
        return false;
    bool is_trace = !gzdirect(source.file) || source_starts_with(&source, BINARY_MAGIC);
    for (char *line; !is_trace && source_read_line(&source, &line, &ignored) && line;) {
        line += strspn(line, " \t");
        is_trace = strncasecmp(line, "smpsim-", strlen("smpsim-")) == 0;
        if (*line && *line != '#')
            break;
    }
    source_close(&source);
    return is_trace;
}

Replay trace_default_replay(const Program *program, const char **reason) {
    size_t pinned = 0;
    for (size_t i = 0; i < program->threads.count; i++)
        pinned += program->threads.items[i].pinned_cpu != NOT_PINNED;
    *reason = NULL;
    if (!program->has_commits)
        *reason = "it has no commit marks";
    else if (program->has_dependencies)
        *reason = "its threads depend on each other";
    else if (pinned > 1)
        *reason = "it has several pinned threads";
    return *reason ? REPLAY_RECORDED : REPLAY_CLONE;
}
