#include "traces/trace.h"

#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "traces/salvage.h"

/* One file on its way into a program. */
typedef struct {
    TraceBuilder *builder;
    TraceReader *reader;
    TraceWriter *copy; /* optional; it gets the records of its own kind */
    Extractor extractor;
} Loading;

static void copy_record(const Loading *loading, TraceKind kind, const Record *record) {
    if (loading->copy && loading->copy->kind == kind && record->type != RECORD_END_OF_FILE)
        trace_write(loading->copy, *record);
}

static bool add_lock_record(void *context, const Record *record, Error *error) {
    const Loading *loading = context;
    if (!builder_add(loading->builder, record, &loading->reader->source, error))
        return false;
    copy_record(loading, TRACE_OF_LOCKS, record);
    return true;
}

static bool add_instruction_record(void *context, const Record *record, Error *error) {
    Loading *loading = context;
    if (!extractor_add(&loading->extractor, record, error))
        return false;
    copy_record(loading, TRACE_OF_INSTRUCTIONS, record);
    return record->type != RECORD_END_OF_FILE ||
           (extractor_finish(&loading->extractor, (RecordSink){add_lock_record, loading}, error) &&
            add_lock_record(loading, record, error));
}

static bool add_record(Loading *loading, const Record *record, Error *error) {
    return loading->reader->header.kind == TRACE_OF_LOCKS
               ? add_lock_record(loading, record, error)
               : add_instruction_record(loading, record, error);
}

/* A bad last line with no ending, or a hold that is open at the end, is what a cut leaves. */
static bool may_be_truncated(const Loading *loading, bool is_at_end) {
    return !loading->reader->is_binary &&
           (loading->reader->source.lacks_line_ending || (is_at_end && loading->builder->held > 0));
}

static bool salvage(Loading *loading, Error *damage, Error *error) {
    *damage = *error;
    error_append(damage,
                 ". Only the part before that is used; locks held there are released, and lost "
                 "wake-ups come at once.");
    bool is_rounded_off =
        loading->reader->header.kind == TRACE_OF_LOCKS
            ? salvage_threads(loading->builder, (RecordSink){add_lock_record, loading}, error)
            : salvage_streams(&loading->extractor, (RecordSink){add_instruction_record, loading},
                              error);
    char warning[MAX_NAME_BYTES];
    snprintf(warning, sizeof warning, "%.*s", MAX_NAME_BYTES - 1, damage->message);
    return is_rounded_off &&
           add_record(loading, &(Record){RECORD_WARNING, .name = make_utf8(warning)}, error) &&
           add_record(loading, &(Record){.type = RECORD_END_OF_FILE}, error);
}

static bool add_all(Loading *loading, Error *damage, Error *error) {
    Record record;
    bool is_read;
    while ((is_read = trace_read(loading->reader, &record, error)) &&
           add_record(loading, &record, error))
        if (record.type == RECORD_END_OF_FILE)
            return true;
    bool is_at_end = is_read && record.type == RECORD_END_OF_FILE;
    bool is_empty =
        loading->builder->program->threads.count + loading->extractor.streams.count == 0;
    if (error->kind == ERROR_INPUT && is_empty && damage)
        error_append(error, "; no intact part comes before that to salvage");
    if (error->kind != ERROR_INPUT || is_empty ||
        (is_at_end && loading->reader->header.kind != TRACE_OF_LOCKS))
        return false;
    if (damage)
        return salvage(loading, damage, error);
    if (loading->reader->source.is_damaged)
        error_append(error, "; copy it again, or use its intact part with --salvage");
    else if (may_be_truncated(loading, is_at_end))
        error_append(error, "\n  (if the trace is truncated, --salvage uses its intact part)");
    return false;
}

static bool add_records(TraceBuilder *builder, TraceReader *reader, TraceWriter *copy,
                        Error *damage, Error *error) {
    Loading loading = {builder, reader, copy, {.source = &reader->source}};
    bool is_added = add_all(&loading, damage, error);
    extractor_free(&loading.extractor);
    return is_added;
}

static bool add_files(TraceBuilder *builder, const char *const *paths, size_t count, bool salvages,
                      Error *error) {
    TraceReader reader = {0};
    for (size_t i = 0; i < count; i++) {
        if (!trace_reader_open(&reader, paths[i], error))
            return false;
        bool is_added = add_records(builder, &reader, NULL, salvages ? &(Error){0} : NULL, error);
        trace_reader_close(&reader);
        if (!is_added)
            return false;
    }
    return builder_finish(builder, error) || source_blame(&reader.source, error);
}

Program *trace_load(const char *const *paths, size_t path_count, double step_ns, bool salvages,
                    Error *error) {
    TraceBuilder builder = {.program = program_new(), .step_ns = step_ns};
    bool is_loaded = builder.program ? add_files(&builder, paths, path_count, salvages, error)
                                     : FAIL_NO_MEMORY(error);
    builder_free(&builder);
    if (is_loaded)
        return builder.program;
    program_free(builder.program);
    return NULL;
}

bool trace_copy(TraceReader *reader, TraceWriter *writer, Error *damage, Error *error) {
    TraceBuilder builder = {.program = program_new(), .step_ns = 1};
    bool is_copied = builder.program ? add_records(&builder, reader, writer, damage, error)
                                     : FAIL_NO_MEMORY(error);
    builder_free(&builder);
    program_free(builder.program);
    return is_copied;
}

bool trace_is_recognized(const char *path) {
    Source source;
    Error ignored;
    if (!source_open(&source, path, &ignored))
        return false;
    bool is_trace = source.is_gzipped || trace_is_binary(&source, &(TraceKind){0});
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
    else if (program->is_server)
        *reason = "a server's requests stay with the threads that it has";
    else if (program->has_dependencies)
        *reason = "its threads depend on each other";
    else if (pinned > 1)
        *reason = "it has several pinned threads";
    return *reason ? REPLAY_RECORDED : REPLAY_CLONE;
}
