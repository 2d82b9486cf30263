#include "capture/history/instruction_trace.h"

#include "traces/formats/reader.h"
#include "traces/formats/writer.h"

typedef struct {
    History *history;
    Statements out;
    TraceWriter writer;
    size_t *events_done; /* by thread */
    bool *has_begun;
    uint32_t thread, thread_count;
} InstructionTrace;

static void put(void *context, Record record) {
    InstructionTrace *trace = context;
    trace_write(&trace->writer, record);
}

static void switch_to(InstructionTrace *trace, uint32_t thread) {
    trace->thread = thread;
    put(trace, (Record){RECORD_THREAD, .name = trace->history->threads.items[thread].name});
    if (!trace->has_begun[thread])
        statements_begin_thread(&trace->out, thread, trace->thread_count++ == 0);
    trace->has_begun[thread] = true;
}

/* The branches say that a lock routine ran. This says on which lock, and whether that counts. */
static void put_hold(InstructionTrace *trace, const Event *event) {
    if ((event->flags & FLAG_DROPPED) ||
        trace->history->objects.items[event->object].is_handed_over) {
        put(trace, (Record){.type = RECORD_FAILED});
        return;
    }
    put(trace, (Record){RECORD_ARGUMENT,
                        .address = statements_lock_address(trace->history, event->object)});
    if (event->flags & FLAG_NOWAIT)
        put(trace, (Record){.type = RECORD_NOWAIT});
}

static void put_next_event(InstructionTrace *trace) {
    const HistoryThread *thread = &trace->history->threads.items[trace->thread];
    const Event *event = &thread->events.items[trace->events_done[trace->thread]++];
    if (event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE)
        put_hold(trace, event);
    statements_put_event(&trace->out, trace->thread, event);
}

static bool put_spool(InstructionTrace *trace, const char *path, Error *error) {
    TraceReader reader;
    if (!trace_reader_open(&reader, path, error))
        return false;
    Record record;
    bool is_read;
    while ((is_read = trace_read(&reader, &record, error)) && record.type != RECORD_END_OF_FILE) {
        if (record.type == SPOOLED_THREAD)
            switch_to(trace, (uint32_t)record.amount);
        else if (record.type == SPOOLED_EVENT)
            put_next_event(trace);
        else
            put(trace, record);
    }
    trace_reader_close(&reader);
    return is_read;
}

static bool put_trace(InstructionTrace *trace, const TraceFacts *facts, const Warnings *warnings,
                      Error *error) {
    put(trace, statement_of_command(facts->end));
    put(trace, (Record){RECORD_MACHINE, "step_ns", .amount = facts->work_ns});
    statements_put_costs(&trace->out, RECORD_MACHINE, &facts->costs.usual);
    if (!put_spool(trace, facts->spool, error))
        return false;
    if (!statements_declare_locks(&trace->out))
        return FAIL_NO_MEMORY(error);
    warnings_put(warnings, &trace->out);
    put(trace, (Record){.type = RECORD_COMPLETE});
    return !warnings->has_failed || FAIL_NO_MEMORY(error);
}

bool write_instruction_trace(History *history, TraceFacts facts, FILE *out, CaptureSummary *summary,
                             Error *error) {
    InstructionTrace trace = {
        history,
        {history, TRACE_OF_INSTRUCTIONS, facts.work_ns, put, &trace},
        .events_done = ARENA_NEW(&history->arena, size_t, history->threads.count),
        .has_begun = ARENA_NEW(&history->arena, bool, history->threads.count)};
    if (!trace.events_done || !trace.has_begun)
        return FAIL_NO_MEMORY(error);
    trace_writer_open(&trace.writer, out, header_of_recording(TRACE_OF_INSTRUCTIONS), true);
    bool is_written = put_trace(&trace, &facts, &summary->warnings, error);
    summary->threads = trace.thread_count;
    summary->acquisitions = history->acquisitions;
    trace.writer.has_failed |= !is_written; /* so that a stream does not end as if it were whole */
    return trace_writer_close(&trace.writer, is_written ? error : &(Error){0});
}
