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
    bool is_only_file;
    bool has_command;
    bool is_incomplete; /* it has had `command`, which promises `complete`, and not yet that */
    bool is_cut;
} Loading;

static const Record COMPLETION = {.type = RECORD_COMPLETE};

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
    bool is_taken = record->type == RECORD_ENDING ? add_lock_record(loading, record, error)
                    : record->type == RECORD_COMPLETE
                        ? true /* it must follow the extracted locks */
                        : extractor_add(&loading->extractor, record, error);
    if (!is_taken)
        return false;
    copy_record(loading, TRACE_OF_INSTRUCTIONS, record);
    return record->type != RECORD_END_OF_FILE ||
           (extractor_finish(&loading->extractor, (RecordSink){add_lock_record, loading}, error) &&
            (!loading->has_command || add_lock_record(loading, &COMPLETION, error)) &&
            add_lock_record(loading, record, error));
}

static bool add_record(Loading *loading, const Record *record, Error *error) {
    loading->has_command |= record->type == RECORD_ENDING;
    if (record->type == RECORD_ENDING || record->type == RECORD_COMPLETE)
        loading->is_incomplete = record->type == RECORD_ENDING;
    return loading->reader->header.kind == TRACE_OF_LOCKS
               ? add_lock_record(loading, record, error)
               : add_instruction_record(loading, record, error);
}

/* A recording of version 1 or 2 has no last statement. But a cut one waits for what never comes. */
static bool lacks_wakers(const Loading *loading, bool *lacks, Error *error) {
    const Program *program = loading->builder->program;
    if (!loading->is_only_file || !program_is_recording(program) || program->is_server ||
        loading->reader->header.version >= STATEMENTS[RECORD_COMPLETE].since)
        return true;
    int64_t *shortfalls = count_missing_posts(program);
    if (!shortfalls)
        return FAIL_NO_MEMORY(error);
    for (uint32_t signal = 0; signal < names_count(&program->signals); signal++)
        *lacks |= shortfalls[signal] > 0 && (loading->builder->commits == 0 ||
                                             names_scope(&program->signals, signal) == SIGNAL_END);
    free(shortfalls);
    return true;
}

/* Only text can be cut so that each part still reads. */
static bool check_whole(Loading *loading, Error *error) {
    if (loading->reader->is_binary)
        return true;
    loading->is_cut = loading->is_incomplete;
    if (!lacks_wakers(loading, &loading->is_cut, error))
        return false;
    if (!loading->is_cut)
        return true;
    error_set(error, ERROR_INPUT, "the trace is truncated: %s",
              loading->is_incomplete ? "it lacks its last line, \"complete\""
                                     : "its threads wait for others that are not in it");
    return source_blame(&loading->reader->source, error);
}

static bool read_record(Loading *loading, Record *record, Error *error) {
    return trace_read(loading->reader, record, error) &&
           (record->type != RECORD_END_OF_FILE || check_whole(loading, error));
}

/* A bad last line with no ending, or a hold that is open at the end, is what a cut leaves. */
static bool may_be_truncated(const Loading *loading, bool is_at_end) {
    return !loading->reader->is_binary &&
           (loading->reader->source.lacks_line_ending || (is_at_end && loading->builder->held > 0));
}

#define PART_IS_LOST CANNOT_TELL ": a part of the trace is lost; copy or record it again."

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
           add_record(loading, &(Record){RECORD_WARNING, .name = PART_IS_LOST}, error) &&
           (!loading->is_incomplete || add_record(loading, &COMPLETION, error)) &&
           add_record(loading, &(Record){.type = RECORD_END_OF_FILE}, error);
}

static bool add_all(Loading *loading, Error *damage, Error *error) {
    Record record;
    bool is_read;
    while ((is_read = read_record(loading, &record, error)) && add_record(loading, &record, error))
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
    if (loading->reader->source.is_damaged || loading->is_cut)
        error_append(error, "; copy it again, or use its intact part with --salvage");
    else if (may_be_truncated(loading, is_at_end))
        error_append(error, "\n  (if the trace is truncated, --salvage uses its intact part)");
    return false;
}

static bool add_records(Loading loading, Error *damage, Error *error) {
    loading.extractor.source = &loading.reader->source;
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
        bool is_added = add_records((Loading){builder, &reader, .is_only_file = count == 1},
                                    salvages ? &(Error){0} : NULL, error);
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
    bool is_copied = builder.program
                         ? add_records((Loading){&builder, reader, .copy = writer}, damage, error)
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
