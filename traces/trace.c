#include "traces/trace.h"

#include <string.h>

#include "traces/builder.h"
#include "traces/text_reader.h"

static bool add_records(TraceBuilder *builder, Source *source, Error *error) {
    if (!text_read_header(source, error))
        return false;
    Record record;
    do {
        if (!text_read_record(source, &record, error) ||
            !builder_add(builder, &record, source, error))
            return false;
    } while (record.type != RECORD_END_OF_FILE);
    return true;
}

static bool add_files(TraceBuilder *builder, const char *const *paths, size_t count, Error *error) {
    Source source = {0};
    for (size_t i = 0; i < count; i++) {
        if (!source_open(&source, paths[i], error))
            return false;
        bool is_added = add_records(builder, &source, error);
        source_close(&source);
        if (!is_added)
            return false;
    }
    return builder_finish(builder, error) || source_blame(&source, error);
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

bool trace_is_recognized(const char *path) {
    Source source;
    Error ignored;
    if (!source_open(&source, path, &ignored))
        return false;
    bool is_trace = !gzdirect(source.file);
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
    else if (names_count(&program->signals) > 0)
        *reason = "its threads depend on each other";
    else if (pinned > 1)
        *reason = "it has several pinned threads";
    return *reason ? REPLAY_RECORDED : REPLAY_CLONE;
}
