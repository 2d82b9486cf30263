#include "capture/history/lock_trace.h"

#include <math.h>

#include "capture/history/flows.h"
#include "capture/history/links.h"
#include "capture/history/weave.h"
#include "sim/model.h"
#include "traces/formats/writer.h"

typedef struct {
    TraceFacts facts;
    Statements out;
    TraceWriter writer;
    Weaver weaver;
    uint32_t shared_holds;   /* that the present thread has, of locks that others take too */
    ARRAY(Event) flag_holds; /* that the present thread has */
    uint32_t holds;          /* of any lock */
    Stretch stretch;         /* that the thread is in */
    size_t next_stretch;
    uint32_t thread;
    const uint32_t *sharers; /* by thread */
    uint64_t work_done;      /* in the history's unit */
    double work_ns;          /* not yet written */
} LockTrace;

/* Whole nanoseconds store best, so the fraction goes to the next stretch. So does a small debt,
 * since the cost that is subtracted from work is a mean. */
static void put_work_so_far(LockTrace *trace) {
    double work = floor(trace->work_ns);
    if (work > 0)
        trace_write(&trace->writer, (Record){RECORD_WORK, .amount = work});
    trace->work_ns = work > 0 ? trace->work_ns - work : fmax(trace->work_ns, -20);
}

static void put(void *context, Record record) {
    LockTrace *trace = context;
    if (record.type == RECORD_WORK) {
        trace->work_ns += record.amount;
        return;
    }
    put_work_so_far(trace);
    trace_write(&trace->writer, record);
}

static const SyncObject *lock_of(const LockTrace *trace, const Event *event) {
    return object_of_event(trace->out.history, event);
}

/* A lock that is handed over keeps its count of acquisitions, as holds of no length. */
static void put_hold(LockTrace *trace, const Event *event) {
    const SyncObject *lock = lock_of(trace, event);
    RecordType acquisition = lock->is_handed_over || (event->flags & FLAG_NOWAIT)
                                 ? RECORD_ACQUIRE_NOWAIT
                             : event->flags & FLAG_SHARED ? RECORD_ACQUIRE_SHARED
                                                          : RECORD_ACQUIRE;
    if (event->type == EVENT_ACQUIRE)
        put(trace, (Record){acquisition, lock->name,
                            .detail = event->detail ? trace->facts.sites[event->detail] : NULL});
    if (event->type == (lock->is_handed_over ? EVENT_ACQUIRE : EVENT_RELEASE))
        put(trace, (Record){RECORD_RELEASE, .name = lock->name});
}

static void put_access(LockTrace *trace, const Event *event) {
    put(trace, (Record){record_of_access(event->type), lock_of(trace, event)->name,
                        .detail = event->detail ? trace->facts.sites[event->detail] : NULL});
}

static void note_flag_hold(LockTrace *trace, const Event *event) {
    size_t kept = 0;
    for (size_t i = 0; i < trace->flag_holds.count; i++)
        if (trace->flag_holds.items[i].object != event->object)
            trace->flag_holds.items[kept++] = trace->flag_holds.items[i];
    trace->flag_holds.count = kept;
    if (event->type == EVENT_ACQUIRE)
        trace->out.history->has_failed |= !ARRAY_PUSH(trace->flag_holds, *event);
}

static void let_go_of_flag_locks(LockTrace *trace) {
    for (size_t i = trace->flag_holds.count; i-- > 0;)
        put(trace,
            (Record){RECORD_RELEASE, .name = lock_of(trace, &trace->flag_holds.items[i])->name});
}

static void retake_flag_locks(LockTrace *trace) {
    for (size_t i = 0; i < trace->flag_holds.count; i++)
        put_hold(trace, &trace->flag_holds.items[i]);
}

/* A kernel keeps its reads, since its measured curves are closer with them. */
static bool is_part_of_next(const LockTrace *trace, uint32_t thread, const Event *event) {
    const History *history = trace->out.history;
    const HistoryThread *own = thread_at(history, thread);
    return !history->has_kernel && event + 1 < own->events.items + own->events.count &&
           event[1].object == event->object &&
           is_one_access(event->type, event[1].type, event[1].work * trace->facts.work_ns);
}

static void put_event(LockTrace *trace, uint32_t thread, const Event *event) {
    bool may_wait =
        history_waits_at(trace->out.history, event) || (event->flags & FLAG_BEGINS_ITEM);
    if (may_wait)
        let_go_of_flag_locks(trace);
    statements_put_event(&trace->out, thread, event);
    if (may_wait)
        retake_flag_locks(trace);
    if (event_accesses_line(event) && !(event->flags & FLAG_DROPPED) &&
        !is_part_of_next(trace, thread, event))
        put_access(trace, event);
    if (!event_is(event, EVENT_ACQUIRE) && !event_is(event, EVENT_RELEASE))
        return;
    if (!lock_of(trace, event)->is_handed_over)
        trace->holds += event->type == EVENT_ACQUIRE ? 1 : -1U;
    if (lock_of(trace, event)->user == SEVERAL_USERS && !lock_of(trace, event)->is_handed_over)
        trace->shared_holds += event->type == EVENT_ACQUIRE ? 1 : -1U;
    if (event->flags & FLAG_YIELDS)
        let_go_of_flag_locks(trace);
    put_hold(trace, event);
    if (event->flags & FLAG_YIELDS)
        retake_flag_locks(trace);
    if (lock_of(trace, event)->is_flag_lock)
        note_flag_hold(trace, event);
}

static double ns_before(const LockTrace *trace, const Event *event) {
    return event->work > 0 ? ((double)event->work - trace->facts.event_cost) * trace->facts.work_ns
                           : 0;
}

static double rounded(double amount) {
    return round(amount * 1e3) / 1e3;
}

static void put_flow(LockTrace *trace, uint32_t number) {
    const History *history = trace->out.history;
    Flow flow = number ? history->flows.items[number - 1] : (Flow){0};
    put(trace, (Record){RECORD_TRAFFIC, .detail = flow.where, rounded(flow.rate)});
    for (uint32_t i = 0; i < flow.reuse_count; i++) {
        Reuse reuse = history->reuses.items[flow.first_reuse + i];
        put(trace, (Record){RECORD_REUSE, REUSE_NAMES[reuse.kind], .amount = rounded(reuse.rate),
                            .count = (uint64_t)reuse.bytes});
    }
    if (rounded(flow.written_back) > 0)
        put(trace, (Record){RECORD_WRITTEN_BACK, .amount = rounded(flow.written_back)});
    uint32_t sharers = flow.sharers || !number ? flow.sharers : trace->sharers[trace->thread];
    if (sharers > 1)
        put(trace, (Record){RECORD_SHARERS, .amount = sharers});
}

/* A thread whose transactions are cloned has no serial work to speak of. */
static void put_stretch(LockTrace *trace, Stretch stretch) {
    const History *history = trace->out.history;
    if (stretch.flow != trace->stretch.flow)
        put_flow(trace, stretch.flow);
    NamedRoutine routine = stretch.routine ? history->routines.items[stretch.routine - 1]
                                           : (NamedRoutine){.name = NO_ROUTINE_NAME};
    if (stretch.routine != trace->stretch.routine && (!history->has_commits || history->is_server))
        put(trace, (Record){RECORD_IN, routine.name, .detail = routine.callers});
    trace->stretch = stretch;
}

/* A short hold is kept in one piece, so a stretch that begins in one waits for its end. */
static void put_work_before(LockTrace *trace, const HistoryThread *thread, const Event *event) {
    enum { SHORT_HOLD_NS = 50000 };
    double ns = ns_before(trace, event);
    double done = 0;
    for (;
         trace->next_stretch < thread->stretches.count && (trace->holds == 0 || ns > SHORT_HOLD_NS);
         trace->next_stretch++) {
        Stretch stretch = thread->stretches.items[trace->next_stretch];
        if (stretch.at_work >= trace->work_done + event->work)
            break;
        double share =
            fmax((double)stretch.at_work - (double)trace->work_done, 0) / fmax(event->work, 1);
        weave_work(&trace->weaver, (share - done) * ns, trace->shared_holds > 0);
        done = share;
        put_stretch(trace, stretch);
    }
    weave_work(&trace->weaver, (1 - done) * ns, trace->shared_holds > 0);
    trace->work_done += event->work;
}

static void put_thread(LockTrace *trace, uint32_t thread, bool is_first) {
    const History *history = trace->out.history;
    const char *name = history->threads.items[thread].name;
    bool is_path = history->threads.items[thread].is_path;
    trace->work_ns = 0;
    put(trace, (Record){is_path ? RECORD_PATH : RECORD_THREAD, .name = name});
    if (history->threads.items[thread].busiest_routine &&
        thread_may_be_awaited(history, thread_at(history, thread)))
        put(trace,
            (Record){RECORD_BUSIEST, .name = history->threads.items[thread].busiest_routine});
    statements_begin_thread(&trace->out, thread, is_first);
    trace->flag_holds.count = trace->next_stretch = trace->work_done = 0;
    trace->shared_holds = trace->holds = 0;
    trace->stretch = (Stretch){0};
    trace->thread = thread;

    const Event *event;
    double total_ns = 0;
    FOR_EACH_EVENT (event, history, thread)
        total_ns += ns_before(trace, event);
    weave_begin_thread(&trace->weaver, thread, total_ns);
    FOR_EACH_EVENT (event, history, thread) {
        put_work_before(trace, thread_at(history, thread), event);
        put_event(trace, thread, event);
    }
    FOR_EACH_EVENT (event, history, thread)
        if (event->flags & FLAG_NEVER_RELEASED)
            put(trace,
                (Record){RECORD_RELEASE, .name = history->objects.items[event->object].name});
    put_work_so_far(trace);
    if (!history->has_kernel) /* whose tasks join by their wake-ups */
        put(trace, (Record){RECORD_END, .name = name});
}

static void put_doubts(LockTrace *trace) {
    const History *history = trace->out.history;
    for (size_t i = 0; i < history->doubts.count; i++) {
        HistoryDoubt doubt = history->doubts.items[i];
        const char *place = doubt.site   ? trace->facts.sites[doubt.site]
                            : doubt.lock ? history->objects.items[doubt.lock].row
                                         : doubt.place;
        statements_put_doubt(&trace->out, (Doubt){doubt.kind, doubt.size, place});
    }
}

/* Each is 0 unless it was measured. */
static void put_memory(LockTrace *trace, const Machine *host) {
    const NamedAmount figures[] = {
        {"cache_size", host->cache_size},
        {"core_bandwidth", round(host->core_bandwidth)},
        {"memory_bandwidth", round(host->memory_bandwidth * (double)host->sockets)}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i].amount > 0)
            put(trace, (Record){RECORD_MACHINE, figures[i].name, .amount = figures[i].amount});
}

static double commits_each(const History *history) {
    double kept = 0;
    const Event *event;
    FOR_EACH_THREAD (thread, history)
        FOR_EACH_EVENT (event, history, thread)
            kept += event->type == EVENT_COMMIT;
    return rounded(1 + (double)history->merged_commits / kept);
}

static void put_heading(LockTrace *trace) {
    const History *history = trace->out.history;
    put(trace, statement_of_command(trace->facts.end));
    put(trace, (Record){RECORD_UNIT, .name = "ns"});
    put(trace, (Record){.type = RECORD_EXAMINED});
    if (history->is_deep)
        put(trace, (Record){.type = RECORD_DEEP});
    if (history->has_kernel)
        put(trace, (Record){.type = RECORD_KERNEL});
    if (trace->facts.sample_factor > 1)
        put(trace, (Record){RECORD_SAMPLE, .amount = trace->facts.sample_factor});
    if (history->merged_commits > 0)
        put(trace, (Record){RECORD_COMMITS_EACH, .amount = commits_each(history)});
    if (history->is_server)
        put(trace, (Record){.type = RECORD_SERVER});
    if (history->is_sampled)
        put(trace, (Record){.type = RECORD_SAMPLED});
    statements_put_host(&trace->out, &trace->facts.costs);
    if (!history->has_kernel)
        put(trace,
            (Record){RECORD_MACHINE, "local_wake_cost",
                     .amount = trace->facts.wakes_in_user_space
                                   ? 0
                                   : steps_from_ticks(trace->facts.costs.usual.local_wake_cost)});
    put_memory(trace, &trace->facts.costs.usual);
    put_doubts(trace);
}

/* Returns how many there are. */
static uint32_t put_threads(LockTrace *trace) {
    const History *history = trace->out.history;
    uint32_t count = 0;
    FOR_EACH_THREAD (thread, history) {
        if (history->has_failed || !history_has_thread(history, thread))
            continue;
        put_thread(trace, thread, count == 0);
        count += !thread_at(history, thread)->is_path;
    }
    if (count == 0) {
        put(trace, (Record){RECORD_THREAD, .name = "unseen"});
        put(trace, (Record){RECORD_WORK, .amount = fmax(trace->facts.unseen_ns, 1)});
    }
    return count;
}

bool write_lock_trace(History *history, TraceFacts facts, FILE *out, CaptureSummary *summary,
                      Error *error) {
    LockTrace trace = {facts, .out = {history, TRACE_OF_LOCKS, facts.sample_factor, put, &trace}};
    trace.weaver = (Weaver){&trace.out, steps_from_ticks(facts.costs.usual.atomic_cost),
                            .lock_ns = steps_from_ticks(facts.costs.usual.lock_cost)};
    trace_writer_open(&trace.writer, out, header_of_recording(TRACE_OF_LOCKS), true);
    if (facts.is_temporary)
        trace.writer.binary.compression = 0;
    put_heading(&trace);
    history->has_failed |= !statements_declare_locks(&trace.out);
    trace.sharers = count_sharers(history);
    summary->threads = trace.sharers ? put_threads(&trace) : 0;
    summary->acquisitions = history->acquisitions;
    warnings_put(&summary->warnings, &trace.out);
    put(&trace, (Record){.type = RECORD_COMPLETE});
    free(trace.flag_holds.items);
    weave_free(&trace.weaver);
    trace.writer.has_failed |= summary->warnings.has_failed || history->has_failed;
    return trace_writer_close(&trace.writer, error);
}
