#include "capture/preload/export.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>

#include "capture/names/naming.h"
#include "capture/preload/blind_spots.h"
#include "capture/preload/doubts.h"
#include "capture/preload/import.h"
#include "capture/sync/sample.h"
#include "traces/formats/writer.h"

typedef struct {
    const Shared *shared;
    History history;
    Statements out;
    TraceWriter writer;
    ProgramNames names;
    Findings findings;
    const TracedRun *traced;
    double scale; /* from the history's work to the trace's */

    ARRAY(Event) flag_holds;       /* that the present thread has */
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

static const SyncObject *lock_of(const Exporter *exporter, const Event *event) {
    return &exporter->history.objects.items[event->object];
}

/* A lock that is handed over keeps its count of acquisitions, as holds of no length. */
static void put_hold(Exporter *exporter, const Event *event) {
    const SyncObject *lock = lock_of(exporter, event);
    RecordType acquisition = lock->is_handed_over || (event->flags & FLAG_NOWAIT)
                                 ? RECORD_ACQUIRE_NOWAIT
                             : event->flags & FLAG_SHARED ? RECORD_ACQUIRE_SHARED
                                                          : RECORD_ACQUIRE;
    if (event->type == EVENT_ACQUIRE)
        put(exporter,
            (Record){acquisition, lock->name,
                     .detail = event->detail ? exporter->names.sites[event->detail] : NULL});
    if (event->type == (lock->is_handed_over ? EVENT_ACQUIRE : EVENT_RELEASE))
        put(exporter, (Record){RECORD_RELEASE, .name = lock->name});
}

static void put_access(Exporter *exporter, const Event *event) {
    RecordType type = event->type == EVENT_ATOMIC  ? RECORD_LINE_ATOMIC
                      : event->type == EVENT_WRITE ? RECORD_LINE_WRITE
                                                   : RECORD_LINE_READ;
    put(exporter, (Record){type, lock_of(exporter, event)->name,
                           .detail = event->detail ? exporter->names.sites[event->detail] : NULL});
}

static void note_flag_hold(Exporter *exporter, const Event *event) {
    size_t kept = 0;
    for (size_t i = 0; i < exporter->flag_holds.count; i++)
        if (exporter->flag_holds.items[i].object != event->object)
            exporter->flag_holds.items[kept++] = exporter->flag_holds.items[i];
    exporter->flag_holds.count = kept;
    if (event->type == EVENT_ACQUIRE)
        exporter->history.has_failed |= !ARRAY_PUSH(exporter->flag_holds, *event);
}

static void let_go_of_flag_locks(Exporter *exporter) {
    for (size_t i = exporter->flag_holds.count; i-- > 0;)
        put(exporter, (Record){RECORD_RELEASE,
                               .name = lock_of(exporter, &exporter->flag_holds.items[i])->name});
}

static void retake_flag_locks(Exporter *exporter) {
    for (size_t i = 0; i < exporter->flag_holds.count; i++)
        put_hold(exporter, &exporter->flag_holds.items[i]);
}

static void put_event(Exporter *exporter, uint32_t thread, const Event *event) {
    bool may_wait =
        history_waits_at(&exporter->history, event) || (event->flags & FLAG_BEGINS_ITEM);
    if (may_wait)
        let_go_of_flag_locks(exporter);
    statements_put_event(&exporter->out, thread, event);
    if (may_wait)
        retake_flag_locks(exporter);
    if (event_accesses_line(event))
        put_access(exporter, event);
    if (!event_is(event, EVENT_ACQUIRE) && !event_is(event, EVENT_RELEASE))
        return;
    if (event->flags & FLAG_YIELDS)
        let_go_of_flag_locks(exporter);
    put_hold(exporter, event);
    if (event->flags & FLAG_YIELDS)
        retake_flag_locks(exporter);
    if (lock_of(exporter, event)->is_flag_lock)
        note_flag_hold(exporter, event);
}

/* Only a thread with a good share of the work can be what the others wait for. */
static void put_busiest_routine(Exporter *exporter, uint32_t thread) {
    const History *history = &exporter->history;
    const HistoryThread *own = &history->threads.items[thread];
    if (own->pool || own->work <= history->work / 100)
        return;
    const TracedRun *traced = exporter->traced;
    uint32_t number = traced ? number_map_find(&traced->ids, (uint64_t)own->id) : NO_NUMBER;
    const char *routine = number != NO_NUMBER ? traced->busiest_routines[number]
                                              : find_busiest_routine(&exporter->findings, thread);
    if (routine)
        put(exporter, (Record){RECORD_BUSIEST, .name = routine});
}

static void put_thread(Exporter *exporter, uint32_t thread, bool is_first) {
    const History *history = &exporter->history;
    const Shared *shared = exporter->shared;
    const char *name = history->threads.items[thread].name;
    exporter->work_ns = 0;
    put(exporter, (Record){RECORD_THREAD, .name = name});
    put_busiest_routine(exporter, thread);
    statements_begin_thread(&exporter->out, thread, is_first);
    exporter->flag_holds.count = 0;

    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->work > 0)
            exporter->work_ns +=
                ((double)event->work - shared->event_cost) * shared->ns_per_tick * exporter->scale;
        put_event(exporter, thread, event);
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
        warnings_add_doubt(
            warnings,
            "%.0f%% of the CPU time is missing from the recording, which has %.3g s of "
            "the %.3g s that the kernel charged, since some processes or threads were not "
            "recorded; run the program that does the work under smpsim directly.",
            100 * exporter->missing_ns / expected_ns, exporter->written_ns / 1e9,
            expected_ns / 1e9);
    if (window->left_running > 0 || window->later_ns > fmax(0.1 * expected_ns, 5e7))
        warnings_add_doubt(warnings,
                           "the command left processes running, whose later work is not recorded; "
                           "keep a daemon in the foreground, and have a script wait for its jobs.");
}

static void put_costs(Exporter *exporter, const CostRange *costs) {
    statements_put_costs(&exporter->out, RECORD_MACHINE, &costs->usual);
    put(exporter, (Record){RECORD_MACHINE, "local_wake_cost",
                           .amount = steps_from_ticks(costs->usual.local_wake_cost)});
    statements_put_costs(&exporter->out, RECORD_ALSO, &costs->cheap);
    statements_put_costs(&exporter->out, RECORD_ALSO, &costs->dear);
}

static bool put_trace(Exporter *exporter, const Watch *watch, const RecordingFacts *facts,
                      CaptureSummary *summary) {
    History *history = &exporter->history;
    put(exporter, statement_of_command(watch_command_end(watch)));
    put(exporter, (Record){RECORD_UNIT, .name = "ns"});
    put(exporter, (Record){.type = RECORD_EXAMINED});
    if (history->is_deep)
        put(exporter, (Record){.type = RECORD_DEEP});
    if (exporter->out.unit_ns > 1)
        put(exporter, (Record){RECORD_SAMPLE, .amount = exporter->out.unit_ns});
    if (history->is_server)
        put(exporter, (Record){.type = RECORD_SERVER});
    put_costs(exporter, &facts->costs);
    if (!statements_declare_locks(&exporter->out))
        return false;
    for (uint32_t thread = 1; thread < history->threads.count; thread++)
        if (history_has_thread(history, thread))
            put_thread(exporter, thread, summary->threads++ == 0);
    if (summary->threads == 0)
        put_stand_in(exporter, &watch->usage);

    summary->acquisitions = history->acquisitions;

    warn_of_blind_spots(&summary->warnings, facts->command, watch->shared,
                        history->acquisitions > 0 || history->is_deep);
    warn_of_missing_time(exporter, &facts->window, &summary->warnings);
    warn_of_doubts(
        &summary->warnings,
        &(Evidence){watch->shared, &exporter->findings, &exporter->names, &facts->costs.usual,
                    watch->profiler.obstacle, exporter->written_ns / exporter->scale,
                    .traced_kernel_share = facts->traced ? facts->traced->kernel_share : 0});
    warnings_add_for_history(&summary->warnings, history, &facts->costs.usual,
                             facts->window.recorded_ns);
    warn_of_stripped_module(&summary->warnings, &exporter->names);
    warnings_put(&summary->warnings, &exporter->out);
    put(exporter, (Record){.type = RECORD_COMPLETE});
    return !summary->warnings.has_failed && !history->has_failed;
}

static size_t size_of(ObjectType type) {
    if (type == OBJECT_SPIN)
        return sizeof(pthread_spinlock_t);
    if (type == OBJECT_RWLOCK || type == OBJECT_WRITERS_RWLOCK)
        return sizeof(pthread_rwlock_t);
    if (type == OBJECT_CONDITION)
        return sizeof(pthread_cond_t);
    return object_is_lock(type) ? sizeof(pthread_mutex_t) : sizeof(sem_t);
}

static void begin_findings(Exporter *exporter, Profile *profile) {
    Findings *findings = &exporter->findings;
    findings_init(findings, profile, &exporter->history);
    for (uint32_t i = 1; i <= exporter->shared->object_count; i++) {
        const Object *object = &exporter->shared->objects[i];
        if (object->address && (object->user == SEVERAL_THREADS || object->is_process_shared))
            exporter->history.has_failed |= !ARRAY_PUSH(
                findings->recorded,
                (AddressRange){object->address, .end = object->address + size_of(object->type)});
    }
    ranges_sort(&findings->recorded);
}

/* A sample has its share of the blocking, as it has of the work. */
static void import(Exporter *exporter, Shared *shared, const RecordingFacts *facts) {
    TracedRun *traced = facts->traced;
    if (!traced) {
        exporter->missing_ns = import_logs(shared, &facts->window, &exporter->history);
        return;
    }
    import_traced(shared, &facts->window, traced->events.items, traced->events.count,
                  &exporter->history);
    free(traced->events.items);
    traced->events.items = NULL;
    exporter->out.unit_ns = traced->sample_factor;
    exporter->scale = 1 / (traced->sample_factor * traced->slowdown);
}

bool export_recording(Watch *watch, const RecordingFacts *facts, FILE *out, CaptureSummary *summary,
                      Error *error) {
    Exporter exporter = {watch->shared,
                         .out = {&exporter.history, TRACE_OF_LOCKS, .unit_ns = 1, put, &exporter},
                         .traced = facts->traced, .scale = 1};
    History *history = &exporter.history;
    history_init(history);
    history->starts_late = facts->window.starts_late;
    import(&exporter, watch->shared, facts);

    ProgramPlaces places = places_in(watch->shared);
    bool is_written = history_resolve(history);
    if (is_written && exporter.out.unit_ns > 1)
        thin_sample(history);
    is_written = is_written && name_history(history, &places, &exporter.names);
    if (is_written)
        begin_findings(&exporter, &watch->profiler.profile);
    is_written = is_written && !history->has_failed;
    bool is_empty = is_written && history->threads.count <= 1 && watch->shared->image_count > 0;
    if (is_written && !is_empty) {
        trace_writer_open(&exporter.writer, out, header_of_recording(TRACE_OF_LOCKS), true);
        exporter.writer.has_failed |= !put_trace(&exporter, watch, facts, summary);
        is_written = trace_writer_close(&exporter.writer, error);
    }
    findings_free(&exporter.findings);
    free(exporter.flag_holds.items);
    history_free(history);
    if (is_empty)
        return FAIL(error, ERROR_INPUT,
                    "%s: nothing was recorded, since it did no work in the window; see that "
                    "--delay and --duration fall within its load",
                    facts->command);
    return is_written || FAIL_NO_MEMORY(error);
}
