#include "capture/preload/export.h"

#include <math.h>
#include <stdlib.h>

#include "base/limits.h"
#include "capture/names/naming.h"
#include "capture/sync/history.h"

typedef struct {
    uint32_t first_child, next_sibling; /* in the order of their starts */
    const char *name;
} ThreadFacts;

typedef struct {
    Recording recording;
    TraceWriter *writer;
    ThreadFacts *threads;
    ProgramNames names;
    const char **lock_names; /* by object */
    double work_ns;          /* not yet written */
    double longest_blocked_ns;
} Exporter;

static bool is_recorded(const Exporter *exporter, uint32_t log) {
    return log > 0 && log < exporter->recording.log_count &&
           exporter->recording.event_counts[log] > 0;
}

/* Whole nanoseconds store best. The fraction goes to the next stretch, as does a small debt: the
 * cost that is subtracted is a mean. */
static void put(Exporter *exporter, Record record) {
    double work = floor(exporter->work_ns);
    if (work > 0)
        trace_write(exporter->writer, (Record){RECORD_WORK, .amount = work});
    exporter->work_ns = work > 0 ? exporter->work_ns - work : fmax(exporter->work_ns, -20);
    trace_write(exporter->writer, record);
}

static void put_numbered(Exporter *exporter, RecordType type, const char *what, uint32_t number,
                         double amount) {
    char name[48];
    snprintf(name, sizeof name, "%s%u", what, number);
    put(exporter, (Record){type, name, .amount = amount});
}

/* One thread's wake-ups of another come in order, so one event serves the pair. */
static void put_wake(Exporter *exporter, RecordType type, uint32_t waker, uint32_t woken) {
    char start[32];
    snprintf(start, sizeof start, "wake%u>", waker);
    put_numbered(exporter, type, start, woken, 0);
}

static void put_wakes(Exporter *exporter, uint32_t log, uint32_t serial) {
    const Wake *wakes = exporter->recording.wakes.items;
    size_t count = exporter->recording.wakes.count;
    size_t first = 0;
    for (size_t high = count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (wakes[middle].serial < serial)
            first = middle + 1;
        else
            high = middle;
    }
    for (; first < count && wakes[first].serial == serial; first++)
        put_wake(exporter, RECORD_POST, log, wakes[first].woken);
}

static void put_lock_event(Exporter *exporter, const Event *event) {
    const char *lock = exporter->lock_names[event->object];
    if (event->type == EVENT_ACQUIRE)
        put(exporter, (Record){event->flags & FLAG_NOWAIT   ? RECORD_ACQUIRE_NOWAIT
                               : event->flags & FLAG_SHARED ? RECORD_ACQUIRE_SHARED
                                                            : RECORD_ACQUIRE,
                               lock, .detail = exporter->names.sites[event->detail]});
    else
        put(exporter, (Record){RECORD_RELEASE, .name = lock});
}

static void put_event(Exporter *exporter, uint32_t log, const Event *event) {
    switch ((EventType)event->type) {
    case EVENT_ACQUIRE:
    case EVENT_RELEASE:
        put_lock_event(exporter, event);
        break;
    case EVENT_BLOCKED:
    case EVENT_TIMEOUT:
        put(exporter, (Record){event->type == EVENT_BLOCKED ? RECORD_IOWAIT : RECORD_SLEEP,
                               .amount = 1e3 * event->detail});
        break;
    case EVENT_COMMIT:
        put(exporter, (Record){.type = RECORD_COMMIT});
        break;
    case EVENT_JOIN:
        if (is_recorded(exporter, event->object))
            put(exporter, (Record){RECORD_JOIN, .name = exporter->threads[event->object].name});
        break;
    case EVENT_SIGNAL:
    case EVENT_BROADCAST:
        put_wakes(exporter, log, event->detail);
        break;
    case EVENT_WAIT_END:
        put_wake(exporter, RECORD_WAIT, event->object, log);
        break;
    case EVENT_POST:
    case EVENT_TAKE:
        put_numbered(exporter, event->type == EVENT_POST ? RECORD_POST : RECORD_WAIT, "semaphore",
                     event->object, 0);
        break;
    case EVENT_BARRIER:
        put_numbered(exporter, RECORD_BARRIER, "barrier", event->object,
                     exporter->recording.shared->objects[event->object].count);
        break;
    case EVENT_WORK:
    case EVENT_WAIT_BEGIN:
        break;
    }
}

static void put_spawns(Exporter *exporter, ThreadFacts *parent, uint64_t events_so_far) {
    const Log *logs = exporter->recording.shared->logs;
    for (; parent->first_child && logs[parent->first_child].parent_events <= events_so_far;
         parent->first_child = exporter->threads[parent->first_child].next_sibling)
        put(exporter, (Record){RECORD_SPAWN, .name = exporter->threads[parent->first_child].name});
}

static void put_events(Exporter *exporter, uint32_t log) {
    const Recording *recording = &exporter->recording;
    const Shared *shared = recording->shared;
    double blocked_ns = 0;
    uint64_t done = 0;
    const Event *event;
    FOR_EACH_EVENT (event, recording, log) {
        put_spawns(exporter, &exporter->threads[log], done++);
        if (event->type != EVENT_BLOCKED)
            exporter->work_ns += ((double)event->work - shared->event_cost) * shared->ns_per_tick;
        if (event->flags & FLAG_DROPPED)
            continue;
        put_event(exporter, log, event);
        blocked_ns +=
            event->type == EVENT_BLOCKED || event->type == EVENT_TIMEOUT ? 1e3 * event->detail : 0;
    }
    put_spawns(exporter, &exporter->threads[log], UINT64_MAX);
    exporter->longest_blocked_ns = fmax(exporter->longest_blocked_ns, blocked_ns);
    FOR_EACH_EVENT (event, recording, log)
        if (event->flags & FLAG_NEVER_RELEASED)
            put(exporter, (Record){RECORD_RELEASE, .name = exporter->lock_names[event->object]});
}

static void put_thread(Exporter *exporter, uint32_t log, bool is_first) {
    const Recording *recording = &exporter->recording;
    const char *name = exporter->threads[log].name;
    exporter->work_ns = 0;
    put(exporter, (Record){RECORD_THREAD, .name = name});
    for (uint32_t object = 1; is_first && object < recording->object_count; object++)
        for (uint32_t i = 0; i < recording->objects[object].first_value; i++)
            put_numbered(exporter, RECORD_POST, "semaphore", object, 0);
    if (is_recorded(exporter, recording->shared->logs[log].parent))
        put(exporter, (Record){RECORD_BEGIN, .name = name});
    put_events(exporter, log);
    put(exporter, (Record){RECORD_END, .name = name});
}

static bool learn_threads(Exporter *exporter) {
    Recording *recording = &exporter->recording;
    exporter->threads = ARENA_NEW(&recording->arena, ThreadFacts, recording->log_count);
    for (uint32_t log = recording->log_count; exporter->threads && log-- > 1;) {
        const Log *own = &recording->shared->logs[log];
        ThreadFacts *thread = &exporter->threads[log];
        thread->name =
            make_presentable(arena_format(&recording->arena, "%.15s/%u", own->program, log));
        if (!thread->name)
            return false;
        if (is_recorded(exporter, log) && is_recorded(exporter, own->parent)) {
            thread->next_sibling = exporter->threads[own->parent].first_child;
            exporter->threads[own->parent].first_child = log;
        }
    }
    return exporter->threads != NULL;
}

static bool name_locks(Exporter *exporter) {
    Recording *recording = &exporter->recording;
    const Object *objects = recording->shared->objects;
    bool *is_used = ARENA_NEW(&recording->arena, bool, MOST_ORIGINS);
    exporter->lock_names = ARENA_NEW(&recording->arena, const char *, recording->object_count);
    if (!is_used || !exporter->lock_names)
        return false;
    for (uint32_t object = 1; object < recording->object_count; object++)
        is_used[objects[object].origin] |= recording->objects[object].user != 0;
    return name_program(recording->shared, is_used, &recording->arena, &exporter->names);
}

/* What a lock guards cannot be seen, but it is seldom less than one cache line. */
static void declare_lock(Exporter *exporter, uint32_t object, const char *row) {
    const char *name = exporter->lock_names[object];
    if (name != row) {
        put(exporter, (Record){RECORD_GROUP, name, .detail = row});
        return;
    }
    put(exporter, (Record){RECORD_LOCK, row,
                           .detail = kind_of_type(exporter->recording.objects[object].type)});
    put(exporter, (Record){RECORD_LINES, row, .amount = 1});
}

/* The first lock of a row has the row's name, and the others a number. */
static bool declare_locks(Exporter *exporter) {
    Recording *recording = &exporter->recording;
    Names rows = {0};
    uint32_t object = 1;
    for (; object < recording->object_count; object++) {
        if (!recording->objects[object].user)
            continue;
        const char *row = exporter->names.rows[recording->shared->objects[object].origin];
        uint32_t known = names_count(&rows);
        uint32_t number = names_add(&rows, 0, row);
        const char *name = number == known ? row : arena_format(&recording->arena, "@%u", object);
        if (number == NO_NAME || !name)
            break;
        exporter->lock_names[object] = name;
        declare_lock(exporter, object, row);
    }
    names_free(&rows);
    return object >= recording->object_count;
}

static void put_machine(Exporter *exporter, const Machine *machine) {
    NamedCost costs[MEASURED_COST_COUNT];
    list_measured_costs(machine, costs);
    put(exporter, (Record){RECORD_UNIT, .name = "ns"});
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        put(exporter, (Record){RECORD_MACHINE, costs[i].key, .amount = costs[i].nanoseconds});
}

/* A program that could not be watched is one thread that works for as long as it did. */
static void put_stand_in(Exporter *exporter, const struct rusage *usage) {
    double seconds = (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
                     (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
    put(exporter, (Record){RECORD_THREAD, .name = "unseen"});
    put(exporter, (Record){RECORD_WORK, .amount = fmax(round(seconds * 1e9), 1)});
}

static void add_doubts(const Exporter *exporter, const RecordingFacts *facts, Doubts *doubts) {
    const Recording *recording = &exporter->recording;
    *doubts = doubts_about(facts->command, recording->shared, recording->acquisitions > 0);
    if (exporter->longest_blocked_ns > 0.25 * facts->recorded_ns)
        doubts_add(
            doubts,
            "A thread was blocked for over a quarter of the recording, on I/O, a sleep or "
            "something else that no recorded lock explains. The replay waits just as long "
            "on any number of CPUs. If it was a server's idle time, drop it with --saturated.");
    if (recording->nowait_acquisitions * 100 > recording->acquisitions)
        doubts_add(doubts,
                   "Over 1% of the acquisitions are replayed without waiting, since the program "
                   "takes those locks in both orders or holds them while it waits for another "
                   "thread. Check their contention with smpsim monitor.");
    if (facts->machine.is_changed)
        doubts_add(doubts,
                   "With only one CPU here, the costs between CPUs were assumed. Run smpsim "
                   "calibrate on a larger machine, and pass its file to --machine.");
}

static bool open_recording(Recording *recording, Shared *shared) {
    *recording = (Recording){.shared = shared, .log_count = shared->log_count + 1};
    recording->event_counts = ARENA_NEW(&recording->arena, uint64_t, recording->log_count);
    for (uint32_t log = 1; recording->event_counts && log < recording->log_count; log++)
        recording->event_counts[log] = shared->logs[log].event_count;
    recording->object_count = shared->object_count + 1; /* after the events that mention them */
    recording->objects = ARENA_NEW(&recording->arena, ObjectFacts, recording->object_count);
    return recording->event_counts && recording->objects;
}

bool export_recording(const Watch *watch, const RecordingFacts *facts, TraceWriter *writer,
                      RecordingSummary *summary, Error *error) {
    Exporter exporter = {.writer = writer};
    Recording *recording = &exporter.recording;
    *summary = (RecordingSummary){0};
    put_machine(&exporter, &facts->machine);
    bool is_ready = open_recording(recording, watch->shared) && resolve_dependencies(recording) &&
                    resolve_holds(recording) && learn_threads(&exporter) && name_locks(&exporter) &&
                    declare_locks(&exporter);
    for (uint32_t log = 1; is_ready && log < recording->log_count; log++)
        if (is_recorded(&exporter, log))
            put_thread(&exporter, log, summary->threads++ == 0);
    if (summary->threads == 0)
        put_stand_in(&exporter, &watch->usage);
    summary->acquisitions = recording->acquisitions;
    add_doubts(&exporter, facts, &summary->doubts);
    for (size_t i = 0; i < summary->doubts.count; i++)
        trace_write(writer, (Record){RECORD_WARNING, .name = summary->doubts.items[i]});
    free(recording->wakes.items);
    arena_free(&recording->arena);
    return is_ready || FAIL_NO_MEMORY(error);
}
