#include "traces/salvage.h"

#include <stdlib.h>

static bool give(RecordSink sink, Record record, Error *error) {
    return sink.take(sink.context, &record, error);
}

bool salvage_streams(const Extractor *extractor, RecordSink sink, Error *error) {
    for (size_t i = 0; i < extractor->streams.count; i++) {
        const BranchStream *stream = &extractor->streams.items[i];
        const char *name = names_text(&extractor->stream_names, i);
        Record start = {stream->events.items[0].type, name,
                        .amount = stream->events.items[0].amount};
        if (!give(sink, start, error) || !give(sink, (Record){RECORD_END, .name = name}, error))
            return false;
    }
    return true;
}

int64_t *count_missing_posts(const Program *program) {
    int64_t *shortfalls = calloc((size_t)names_count(&program->signals) + 1, sizeof *shortfalls);
    for (size_t i = 0; shortfalls && i < program->ops.count; i++) {
        Op op = program->ops.items[i];
        if (op_effect(op) == EFFECT_SIGNALS)
            shortfalls[op.operand] -= OP_TRAITS[op.code].posts;
    }
    return shortfalls;
}

static bool give_lost_posts(const Program *program, const int64_t *shortfalls, RecordSink sink,
                            Error *error) {
    static const RecordType posts[] = {
        [SIGNAL_EVENT] = RECORD_POST, [SIGNAL_START] = RECORD_SPAWN, [SIGNAL_END] = RECORD_END};
    bool has_thread = false;
    for (uint32_t signal = 0; signal < names_count(&program->signals); signal++) {
        for (int64_t i = 0; i < shortfalls[signal]; i++, has_thread = true) {
            Record post = {posts[names_scope(&program->signals, signal)],
                           .name = names_text(&program->signals, signal)};
            if ((!has_thread && !give(sink, (Record){RECORD_THREAD, .name = "lost"}, error)) ||
                !give(sink, post, error))
                return false;
        }
    }
    return true;
}

bool salvage_threads(const TraceBuilder *builder, RecordSink sink, Error *error) {
    const Program *program = builder->program;
    const TraceBuilder *holder = builder->open_path ? builder->open_path : builder;
    for (size_t lock = 0; lock < holder->locks.count; lock++)
        while (holder->locks.items[lock].depth > 0)
            if (!give(sink,
                      (Record){RECORD_RELEASE, .name = names_text(&holder->program->locks, lock)},
                      error))
                return false;
    int64_t *shortfalls = count_missing_posts(program);
    bool is_done =
        shortfalls ? give_lost_posts(program, shortfalls, sink, error) : FAIL_NO_MEMORY(error);
    free(shortfalls);
    return is_done;
}
