#include "capture/sources/preload/import.h"

#include <math.h>
#include <string.h>

#include "capture/names/naming.h"

/* A thread cannot time its own last moments in the kernel. They take no longer than this. */
static const double LONGEST_THREAD_EXIT_NS = 100e3;

typedef struct {
    uint32_t number; /* the library's */
    uint32_t image;
    bool has_ended, is_joined;
    uint32_t next_killed; /* of its image's threads that did not end by themselves */
} LoggedThread;

typedef struct {
    uint64_t unlogged_work, unlogged_wait_ns;
    uint32_t thread, image;
} LaneSummary;

struct Importer {
    Shared *shared;
    const RecordedWindow *window;
    History *history;
    Profile *profile; /* or NULL, as the logs are then */
    Logs *logs;
    LaneSummary *lanes;
    uint32_t lane_count;
    ARRAY(LoggedThread) threads; /* numbered as in the history */
    NumberMap numbers;           /* the library's, likewise */
    uint32_t *first_killed;      /* by image */
    uint32_t current;            /* the thread that events are of */
    uint64_t time;               /* of its last one */
    double work;
};

typedef void EventVisitor(Importer *importer, Event event);

static void visit_log(Importer *importer, uint32_t lane, EventVisitor *visit) {
    const ThreadSteps *log = logs_of_lane(importer->logs, lane);
    for (size_t i = 0; i < log->count; i++)
        visit(importer, event_of_step(log->items[i]));
}

/* 0 if it did nothing in the window. */
static uint32_t thread_numbered(const Importer *importer, uint32_t number) {
    uint32_t thread = number_map_find(&importer->numbers, number);
    return thread == NO_NUMBER ? 0 : thread;
}

void importer_list_thread(Importer *importer, uint32_t number, uint32_t image, bool has_ended) {
    PUSH_OR_FAIL(importer->history, importer->threads,
                 (LoggedThread){number, image, .has_ended = has_ended});
}

static void list_threads_in_log(Importer *importer, Event event) {
    if (event.type == LOG_THREAD)
        importer_list_thread(importer, event.object, event.detail, false);
    if (event.type == LOG_THREAD_END && !importer->history->has_failed)
        importer->threads.items[importer->threads.count - 1].has_ended = true;
}

static void summarise_lane(Importer *importer, uint32_t number) {
    const Shared *shared = importer->shared;
    const Lane *lane = &shared->lanes[number];
    LaneSummary *summary = &importer->lanes[number];
    *summary = (LaneSummary){.thread = lane->thread, .image = lane->image};
    if (shared->window == WINDOW_CLOSED && shared->lane_users[number] != LANE_FREE &&
        summary->thread <= shared->last_thread_in_window) {
        summary->unlogged_work = lane_unlogged_work(lane, shared->ns_per_tick);
        summary->unlogged_wait_ns = lane->unlogged_wait_ns;
    }
    visit_log(importer, number, list_threads_in_log);
    if (summary->unlogged_work > 0)
        importer_list_thread(importer, summary->thread, summary->image, false);
}

static int compare_threads(const void *left, const void *right) {
    const LoggedThread *a = left;
    const LoggedThread *b = right;
    return a->number != b->number ? (a->number < b->number ? -1 : 1) : b->has_ended - a->has_ended;
}

/* Numbers the threads in the order of their starts, each once. */
void importer_end_list(Importer *importer) {
    History *history = importer->history;
    if (history->has_failed)
        return;
    LoggedThread *threads = importer->threads.items;
    qsort(threads, importer->threads.count, sizeof *threads, compare_threads);
    for (size_t i = 0; i < importer->threads.count && !history->has_failed; i++) {
        size_t known = importer->numbers.keys.count;
        uint32_t number = number_map_add(&importer->numbers, threads[i].number);
        history->has_failed = number == NO_NUMBER;
        if (number != known || number == 0)
            continue;
        LoggedThread *thread = memmove(&threads[number], &threads[i], sizeof *thread);
        const char *program =
            importer->shared->modules[importer->shared->images[thread->image].name].path;
        history_add_thread(
            history, number,
            make_presentable(arena_format(&history->arena, "%.15s/%u", program, number)));
        if (history->has_failed)
            return;
        history->threads.items[number].routine =
            MOST_SITES + importer->shared->images[thread->image].name;
        history->threads.items[number].was_cut_off = !thread->has_ended;
        if (!thread->has_ended) {
            thread->next_killed = importer->first_killed[thread->image];
            importer->first_killed[thread->image] = number;
        }
    }
    importer->threads.count = importer->numbers.keys.count;
}

void importer_note_join(Importer *importer, uint32_t number) {
    importer->threads.items[thread_numbered(importer, number)].is_joined = true;
}

static void note_join(Importer *importer, Event event) {
    if (event.type == EVENT_JOIN)
        importer_note_join(importer, event.object);
}

uint32_t importer_switch_to(Importer *importer, uint32_t number) {
    return importer->current = thread_numbered(importer, number);
}

static void add(Importer *importer, Event event) {
    importer->work += event.work;
    event.time = importer->time = event.time ? event.time : importer->time + event.work;
    history_add_event(importer->history, importer->current, event);
}

static void add_work(Importer *importer, uint32_t thread, double ticks) {
    importer->current = thread;
    importer->time = importer->history->threads.items[thread].ended_at;
    for (uint64_t left = ticks > 0 ? (uint64_t)ticks : 0, part; thread && left > 0; left -= part) {
        part = left < UINT32_MAX ? left : UINT32_MAX;
        add(importer, (Event){.work = (uint32_t)part, .type = EVENT_WORK});
    }
}

/* A thread's end can be waited for only once. */
static void add_join(Importer *importer, uint32_t thread, uint16_t flags) {
    if (thread && !importer->threads.items[thread].is_joined)
        add(importer, (Event){.object = thread, .type = EVENT_JOIN, .flags = flags});
    importer->threads.items[thread].is_joined = true;
}

/* A process has ended once its exiting thread has, and all that it took down with it. */
static void add_reap(Importer *importer, Event event) {
    add(importer, (Event){event.work, .type = EVENT_WORK, .time = event.time});
    add_join(importer,
             thread_numbered(importer, importer->shared->images[event.object].exiting_thread),
             event.flags);
    for (uint32_t thread = importer->first_killed[event.object]; thread;
         thread = importer->threads.items[thread].next_killed)
        add_join(importer, thread, event.flags);
}

/* A semaphore that its takers give back is a lock, and any other is a signal. A thread's first give
 * may seem to be of another's unit, if its take was not seen. */
static void judge_word(SyncObject *word, const Object *seen) {
    bool is_lent = 4 * (uint64_t)seen->own_gives > seen->other_gives;
    word->is_priced = seen->is_lock || is_lent;
    word->is_signal = seen->is_semaphore && !word->is_priced;
}

/* The library has told the lives of one address apart already, so its number serves as an address.
 */
uint32_t importer_object(Importer *importer, uint32_t library_number) {
    History *history = importer->history;
    const Object *object = &importer->shared->objects[library_number];
    size_t known = history->objects.count;
    uint32_t number =
        history_object_at(history, (uint64_t)library_number * LINE_BYTES, object->type);
    if (number == known) {
        history->objects.items[number].origin = object->origin;
        history->objects.items[number].parameter = object->parameter;
        history->objects.items[number].place = object->address;
        history->objects.items[number].has_varied = object->has_varied;
        judge_word(&history->objects.items[number], object);
    }
    return number;
}

/* Only a mutex says who holds it. A release of any other lock that its thread does not hold is of
 * another thread's hold, unless the window missed the start of it. */
static bool may_be_foreign(const Importer *importer, Event release) {
    ObjectType type = importer->shared->objects[release.object].type;
    return !importer->window->starts_late &&
           (type == OBJECT_SPIN || type == OBJECT_RWLOCK || type == OBJECT_WRITERS_RWLOCK);
}

/* A process's first thread goes by its program, in place of a routine. */
static void add_identity(Importer *importer, Event event) {
    HistoryThread *thread = &importer->history->threads.items[importer->current];
    thread->routine = event.object ? event.object : thread->routine;
    thread->id = (int32_t)event.detail;
    add(importer, (Event){event.work, .type = EVENT_WORK, .time = event.time});
}

static void add_sample(Importer *importer, Event entry) {
    const Shared *shared = importer->shared;
    profile_add(importer->profile, importer->current,
                (uint64_t)(1e3 * entry.detail / shared->ns_per_tick),
                &shared->samples[entry.object % MOST_SAMPLES],
                entry.work ? importer_object(importer, entry.work % MOST_OBJECTS) : 0);
}

void importer_add(Importer *importer, Event event) {
    if (event.type == LOG_THREAD) {
        importer_switch_to(importer, event.object);
        return;
    }
    if (event.type == LOG_CLOCK) {
        importer->time = key_of_pair(event.object, event.detail);
        return;
    }
    if (event.type == LOG_SAMPLE) {
        add_sample(importer, event);
        return;
    }
    if (event.type == LOG_IDENTITY) {
        add_identity(importer, event);
        return;
    }
    if (event.type == LOG_REAP) {
        add_reap(importer, event);
        return;
    }
    if (event.type == EVENT_COMMIT && event.detail > 1)
        importer->history->merged_commits += event.detail - 1;
    if (event.type == LOG_THREAD_END)
        event.type = EVENT_WORK;
    if (event.type == EVENT_RELEASE && may_be_foreign(importer, event))
        event.flags |= FLAG_FOREIGN;
    if (event.type == EVENT_SPAWN || event.type == EVENT_JOIN)
        event.object = thread_numbered(importer, event.object);
    else if (event.object && event.type != EVENT_ITEM && event.type != EVENT_LEAVE)
        event.object = importer_object(importer, event.object);
    add(importer, event);
}

static void add_process_exits(Importer *importer) {
    const Shared *shared = importer->shared;
    for (const Image *image = &shared->images[1]; image <= &shared->images[shared->image_count];
         image++) {
        uint32_t thread = thread_numbered(importer, image->exiting_thread);
        double ns = (double)image->cpu_ns_when_reaped - (double)image->cpu_ns_at_exit;
        if (!thread || image->cpu_ns_at_exit == 0 || ns <= 0)
            continue;
        add_work(importer, thread, ns / shared->ns_per_tick);
        thread_at(importer->history, thread)->exit_work = (uint64_t)(ns / shared->ns_per_tick);
    }
}

static double missing_ns(const Importer *importer) {
    double missing = importer->window->charged_ns - importer->work * importer->shared->ns_per_tick;
    for (uint32_t lane = 1; lane < importer->lane_count; lane++)
        missing -= (double)importer->shared->lanes[lane].set_aside_ns;
    return missing;
}

/* As much of the missing time as they can explain is shared out among the threads that ended. */
static void add_thread_exits(Importer *importer) {
    double ended = 0;
    for (size_t i = 1; i < importer->threads.count; i++)
        ended += importer->threads.items[i].has_ended;
    double each_ns = fmin(missing_ns(importer) / fmax(ended, 1), LONGEST_THREAD_EXIT_NS);
    for (uint32_t thread = 1; thread < importer->threads.count; thread++)
        if (importer->threads.items[thread].has_ended)
            add_work(importer, thread, each_ns / importer->shared->ns_per_tick);
}

/* An exec begins another image, but keeps the id. A process that has been reaped has none. */
static bool has_several_processes(const Shared *shared) {
    for (uint32_t image = 2; image <= shared->image_count; image++)
        if (shared->images[image].process != shared->images[1].process)
            return true;
    return false;
}

static void import_all(Importer *importer) {
    for (uint32_t lane = 1; lane < importer->lane_count; lane++)
        summarise_lane(importer, lane);
    importer_end_list(importer);
    if (importer->history->has_failed)
        return;
    for (uint32_t lane = 1; importer->shared->image_count > 1 && lane < importer->lane_count;
         lane++)
        visit_log(importer, lane, note_join);
    for (uint32_t lane = 1; lane < importer->lane_count; lane++) {
        const LaneSummary *summary = &importer->lanes[lane];
        visit_log(importer, lane, importer_add);
        importer->work += (double)importer->logs->lanes.items[lane].shortener.dropped_cost;
        ThreadSteps *log = logs_of_lane(importer->logs, lane);
        free(log->items);
        *log = (ThreadSteps){0};
        add_work(importer, thread_numbered(importer, summary->thread),
                 (double)summary->unlogged_work);
        if (importer->current && summary->unlogged_wait_ns > 0)
            add(importer, (Event){.detail = whole_microseconds((double)summary->unlogged_wait_ns),
                                  .type = EVENT_UNSEEN_WAIT});
    }
    add_process_exits(importer);
    add_thread_exits(importer);
}

Importer *importer_new(Shared *shared, const RecordedWindow *window, History *history) {
    Importer *importer = ARENA_NEW(&history->arena, Importer, 1);
    uint32_t lane_count = shared->lane_count + 1;
    LaneSummary *lanes = ARENA_NEW(&history->arena, LaneSummary, lane_count);
    uint32_t *first_killed = ARENA_NEW(&history->arena, uint32_t, MOST_IMAGES);
    if ((history->has_failed |= !importer || !lanes || !first_killed))
        return NULL;
    *importer = (Importer){shared,         window,     history,
                           .lanes = lanes, lane_count, .first_killed = first_killed};
    history->starts_late = window->starts_late;
    history->unit_ns = shared->ns_per_tick;
    history->has_file_waits = shared->has_file_waits;
    history->has_several_processes = has_several_processes(shared);
    importer_list_thread(importer, 0, 0, false);
    return importer;
}

void importer_free(Importer *importer) {
    free(importer->threads.items);
    number_map_free(&importer->numbers);
}

double import_logs(Logs *logs, const RecordedWindow *window, Profile *profile) {
    Shared *shared = logs->shared;
    logs_collect(logs, true);
    profile->history->has_failed |= logs->has_failed;
    profile->history->thinning = logs->flood.shortening.factor;
    Importer *importer = importer_new(shared, window, profile->history);
    if (!importer)
        return 0;
    importer->profile = profile;
    importer->logs = logs;
    importer->lane_count = (uint32_t)logs->lanes.count;
    profile->accesses = shared->accesses;
    profile->access_room = ACCESS_ROOM;
    profile->history->is_sampled = shared->sampling_obstacle == OBSTACLE_NONE;
    import_all(importer);
    importer_free(importer);
    return missing_ns(importer);
}
