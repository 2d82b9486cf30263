#include "capture/preload/export.h"

#include <math.h>

#include "capture/names/naming.h"
#include "capture/preload/blind_spots.h"
#include "capture/preload/import.h"
#include "traces/formats/writer.h"

typedef struct {
    const Shared *shared;
    History history;
    Statements out;
    TraceWriter writer;
    ProgramNames names;
    double work_ns;                /* not yet written */
    double written_ns, missing_ns; /* of work, in all */
} Exporter;

/* Puts the work so far before the record. Whole nanoseconds store best, so the fraction goes to the
 * next stretch. So does a small debt, since the cost that is subtracted from work is a mean. */
static void put(void *context, Record record) {
    Exporter *exporter = context;
    double work = floor(exporter->work_ns);
    if (work > 0)
        trace_write(&exporter->writer, (Record){RECORD_WORK, .amount = work});
    exporter->written_ns += fmax(work, 0);
    exporter->work_ns = work > 0 ? exporter->work_ns - work : fmax(exporter->work_ns, -20);
    trace_write(&exporter->writer, record);
}

/* A lock that is handed over keeps its count of acquisitions, as holds of no length. */
static void put_hold(Exporter *exporter, const Event *event) {
    const SyncObject *lock = &exporter->history.objects.items[event->object];
    RecordType acquisition = lock->is_handed_over || (event->flags & FLAG_NOWAIT)
                                 ? RECORD_ACQUIRE_NOWAIT
                             : event->flags & FLAG_SHARED ? RECORD_ACQUIRE_SHARED
                                                          : RECORD_ACQUIRE;
    if (event->type == EVENT_ACQUIRE)
        put(exporter,
            (Record){acquisition, lock->name, .detail = exporter->names.sites[event->detail]});
    if (event->type == (lock->is_handed_over ? EVENT_ACQUIRE : EVENT_RELEASE))
        put(exporter, (Record){RECORD_RELEASE, .name = lock->name});
}

static void put_thread(Exporter *exporter, uint32_t thread, bool is_first) {
    const History *history = &exporter->history;
    const Shared *shared = exporter->shared;
    const char *name = history->threads.items[thread].name;
    exporter->work_ns = 0;
    put(exporter, (Record){RECORD_THREAD, .name = name});
    statements_begin_thread(&exporter->out, thread, is_first);

    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->work > 0)
            exporter->work_ns += ((double)event->work - shared->event_cost) * shared->ns_per_tick;
        statements_put_event(&exporter->out, thread, event);
        if ((event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE) &&
            !(event->flags & FLAG_DROPPED))
            put_hold(exporter, event);
    }
    FOR_EACH_EVENT (event, history, thread)
        if (event->flags & FLAG_NEVER_RELEASED)
            put(exporter,
                (Record){RECORD_RELEASE, .name = history->objects.items[event->object].name});
    put(exporter, (Record){RECORD_END, .name = name});
}

/* A program that could not be watched is one thread that works for as long as it did. */
static void put_stand_in(Exporter *exporter, const struct rusage *usage) {

    put(exporter, (Record){RECORD_THREAD, .name = "unseen"});
    put(exporter, (Record){RECORD_WORK, .amount = fmax((double)cpu_ns_in(usage), 1)});
}

/* The kernel counts children's time in hundredths of a second, so less than that proves nothing. */
static void warn_of_missing_time(const Exporter *exporter, const RecordedWindow *window,
                                 Warnings *warnings) {
    double expected_ns = exporter->written_ns + exporter->missing_ns;
    if (exporter->shared->image_count > 0 && exporter->missing_ns > fmax(0.1 * expected_ns, 1e7))
        warnings_add(warnings,
                     "%.0f%% of the CPU time is missing from the recording: the kernel charged the "
                     "command for %.3g s of work, and the trace has %.3g s. The rest ran in "
                     "processes or threads that were not recorded, so a replay leaves it out.",
                     100 * exporter->missing_ns / expected_ns, expected_ns / 1e9,
                     exporter->written_ns / 1e9);
    if (window->left_running > 0)
        warnings_add(warnings,
                     "When the command ended it left %u process%s running, whose later work is not "
                     "recorded. If it is a daemon, keep it in the foreground.",
                     window->left_running, window->left_running == 1 ? "" : "es");
}

static bool put_trace(Exporter *exporter, const Watch *watch, const RecordingFacts *facts,
                      CaptureSummary *summary) {
    History *history = &exporter->history;
    put(exporter, (Record){RECORD_UNIT, .name = "ns"});
    statements_put_costs(&exporter->out, &facts->machine);
    if (!statements_declare_locks(&exporter->out))
        return false;
    for (uint32_t thread = 1; thread < history->threads.count; thread++)
        if (history_has_thread(history, thread))
            put_thread(exporter, thread, summary->threads++ == 0);
    if (summary->threads == 0)
        put_stand_in(exporter, &watch->usage);

    summary->acquisitions = history->acquisitions;
    warnings_add_doubts(&summary->warnings, history, facts->window.recorded_ns);
    warn_of_blind_spots(&summary->warnings, facts->command, watch->shared,
                        history->acquisitions > 0);
    warn_of_missing_time(exporter, &facts->window, &summary->warnings);
    warnings_add_for_history(&summary->warnings, history, &facts->machine,
                             facts->window.recorded_ns);
    warn_of_stripped_module(&summary->warnings, &exporter->names);
    warnings_put(&summary->warnings, &exporter->out);
    return !summary->warnings.has_failed;
}

bool export_recording(const Watch *watch, const RecordingFacts *facts, FILE *out,
                      CaptureSummary *summary, Error *error) {
    *summary = (CaptureSummary){0};
    Exporter exporter = {watch->shared,
                         .out = {&exporter.history, TRACE_OF_LOCKS, .unit_ns = 1, put, &exporter}};
    History *history = &exporter.history;
    history_init(history);
    history->starts_late = facts->window.starts_late;
    exporter.missing_ns = import_logs(watch->shared, &facts->window, history);

    ProgramPlaces places = places_in(watch->shared);
    bool is_written = history_resolve(history) && name_history(history, &places, &exporter.names);
    if (is_written) {
        trace_writer_open(
            &exporter.writer, out,
            (TraceHeader){TRACE_OF_LOCKS, statements_version(history, TRACE_OF_LOCKS)}, true);
        exporter.writer.has_failed |= !put_trace(&exporter, watch, facts, summary);
        is_written = trace_writer_close(&exporter.writer, error);
    }
    history_free(history);
    return is_written || FAIL_NO_MEMORY(error);
}
