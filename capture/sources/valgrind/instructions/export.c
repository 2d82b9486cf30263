#include "capture/sources/valgrind/instructions/export.h"

#include "capture/names/naming.h"
#include "capture/patterns/resolve.h"
#include "traces/formats/reader.h"

typedef struct {
    History *history;
    Statements out;
    TraceWriter writer;
    size_t *events_done; /* by thread */
    bool *has_begun;
    uint32_t thread, thread_count;
} InstructionExporter;

static void put(void *context, Record record) {
    InstructionExporter *exporter = context;
    trace_write(&exporter->writer, record);
}

static void switch_to(InstructionExporter *exporter, uint32_t thread) {
    exporter->thread = thread;
    put(exporter, (Record){RECORD_THREAD, .name = exporter->history->threads.items[thread].name});
    if (!exporter->has_begun[thread])
        statements_begin_thread(&exporter->out, thread, exporter->thread_count++ == 0);
    exporter->has_begun[thread] = true;
}

/* The branches say that a lock routine ran. This says on which lock, and whether that counts. */
static void put_hold(InstructionExporter *exporter, const Event *event) {
    if ((event->flags & FLAG_DROPPED) ||
        exporter->history->objects.items[event->object].is_handed_over) {
        put(exporter, (Record){.type = RECORD_FAILED});
        return;
    }
    put(exporter, (Record){RECORD_ARGUMENT,
                           .address = statements_lock_address(exporter->history, event->object)});
    if (event->flags & FLAG_NOWAIT)
        put(exporter, (Record){.type = RECORD_NOWAIT});
}

static void put_next_event(InstructionExporter *exporter) {
    const HistoryThread *thread = &exporter->history->threads.items[exporter->thread];
    const Event *event = &thread->events.items[exporter->events_done[exporter->thread]++];
    if (event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE)
        put_hold(exporter, event);
    statements_put_event(&exporter->out, exporter->thread, event);
}

static bool put_spool(InstructionExporter *exporter, const char *path, Error *error) {
    TraceReader reader;
    if (!trace_reader_open(&reader, path, error))
        return false;
    Record record;
    bool is_read;
    while ((is_read = trace_read(&reader, &record, error)) && record.type != RECORD_END_OF_FILE) {
        if (record.type == SPOOLED_THREAD)
            switch_to(exporter, (uint32_t)record.amount);
        else if (record.type == SPOOLED_EVENT)
            put_next_event(exporter);
        else
            put(exporter, record);
    }
    trace_reader_close(&reader);
    return is_read;
}

static void warn_of_routines(Warnings *warnings, const Transcript *transcript) {
    for (uint32_t i = 0; i < transcript->routines->count; i++) {
        const Routine *routine = &transcript->routines->items[i];
        if (routine->is_own && !transcript->was_called[i])
            warnings_add(warnings,
                         "The routine %.80s was never called. Check its name with nm -C, and that "
                         "it is not inlined, cloned (as in .constprop.0) or stripped.",
                         routine->name);
    }
    if (transcript->overlapping)
        warnings_add(warnings,
                     "The routine %.80s returned while another thread held its lock. If it is a "
                     "try, or its lock is another argument (NAME:N), the holds are wrong.",
                     transcript->overlapping->name);
}

static void warn_of_blind_spots(Warnings *warnings, const Transcript *transcript) {
    if (transcript->history.acquisitions == 0)
        warnings_add(warnings,
                     "No lock events were seen. If the program has its own lock routines, name "
                     "them with --acquire and --release. A static program must not be stripped.");
    if (transcript->has_forked)
        warnings_add(warnings, "The command started other processes, which are not traced. If the "
                               "work is done in one of them, run that directly, or with exec.");
    if (transcript->has_own_waits)
        warnings_add(warnings, "Threads waited on futexes of their own, as OpenMP and std::future "
                               "do. A replay leaves those waits out, so it may scale too well.");
    if (transcript->has_timers)
        warnings_add(warnings, "The program set a timerfd or a signal's timer. Those run in real "
                               "time, so they fire too often for the instructions traced.");
    warn_of_routines(warnings, transcript);
}

static bool put_trace(InstructionExporter *exporter, const Transcript *transcript,
                      const char *spool, const TracingFacts *facts, Warnings *warnings,
                      Error *error) {
    History *history = exporter->history;
    ProgramPlaces places = {transcript->modules, transcript->origins.items,
                            .origin_count = (uint32_t)transcript->origins.count};
    ProgramNames names;
    put(exporter, statement_of_command(facts->end));
    put(exporter, (Record){RECORD_MACHINE, "step_ns", .amount = facts->step_ns});
    statements_put_costs(&exporter->out, RECORD_MACHINE, &facts->machine);
    if (!put_spool(exporter, spool, error))
        return false;
    if (!name_history(history, &places, &names) || !statements_declare_locks(&exporter->out))
        return FAIL_NO_MEMORY(error);
    warn_of_blind_spots(warnings, transcript);
    warnings_add_for_history(warnings, history, &facts->machine,
                             (double)transcript->instructions * facts->step_ns);
    warn_of_stripped_module(warnings, &names);
    warnings_put(warnings, &exporter->out);
    put(exporter, (Record){.type = RECORD_COMPLETE});
    return !warnings->has_failed || FAIL_NO_MEMORY(error);
}

bool export_transcript(Transcript *transcript, const char *spool, const TracingFacts *facts,
                       FILE *out, CaptureSummary *summary, Error *error) {
    History *history = &transcript->history;
    InstructionExporter exporter = {
        history,
        {history, TRACE_OF_INSTRUCTIONS, facts->step_ns, put, &exporter},
        .events_done = ARENA_NEW(&history->arena, size_t, history->threads.count),
        .has_begun = ARENA_NEW(&history->arena, bool, history->threads.count)};
    if (!exporter.events_done || !exporter.has_begun || !history_resolve(history))
        return FAIL_NO_MEMORY(error);
    trace_writer_open(&exporter.writer, out, header_of_recording(TRACE_OF_INSTRUCTIONS), true);
    bool is_written = put_trace(&exporter, transcript, spool, facts, &summary->warnings, error);
    summary->threads = exporter.thread_count;
    summary->acquisitions = history->acquisitions;
    exporter.writer.has_failed |=
        !is_written; /* so that a stream does not end as if it were whole */
    return trace_writer_close(&exporter.writer, is_written ? error : &(Error){0});
}
