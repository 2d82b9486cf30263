#include "capture/sources/valgrind/deep/digest.h"

#include <math.h>

#include "capture/names/naming.h"
#include "capture/sources/valgrind/deep/entries.h"
#include "capture/sources/valgrind/deep/hot_code.h"
#include "capture/sources/valgrind/deep/spans.h"
#include "capture/sources/valgrind/deep/tables.h"

/* A wait that follows so soon on meeting a held lock is for that lock. */
enum { STEPS_OF_A_CONTACT = 1000 };

typedef struct {
    Census *census;
    const Speed *speed;
    Importer *importer;
    uint32_t thread; /* as the history numbers it */
    Tables tables;
    double ticks_per_ns; /* of the sample's native work */
    double work;         /* that is in no event yet */
    double all_work;     /* of the thread so far */
    uint32_t next_span;
    Symbols symbols;
    uint64_t time;
    uint64_t excused_until; /* by the thread's clock */
} Digester;

/* Gives the event its time, and the work before it. */
static Event placed(Digester *digester, Event event) {
    event.time = digester->time;
    while (digester->work > UINT32_MAX) {
        history_add_event(digester->tables.history, digester->thread,
                          (Event){UINT32_MAX, .type = EVENT_WORK, .time = event.time});
        digester->work -= UINT32_MAX;
    }
    event.work = (uint32_t)digester->work;
    digester->work -= event.work;
    return event;
}

static void add(Digester *digester, Event event) {
    history_add_event(digester->tables.history, digester->thread, placed(digester, event));
}

static void add_hold(Digester *digester, const Stride *stride) {
    Tables *tables = &digester->tables;
    bool takes = stride->entry->type == ENTRY_TAKE;
    add(digester,
        (Event){.object = tables_lock(tables, stride->lock, digester->speed->usual_step_ns),
                takes ? tables_site(tables, stride->entry->site) : 0,
                takes ? EVENT_ACQUIRE : EVENT_RELEASE,
                takes && stride->is_reader ? FLAG_SHARED : 0});
}

static void add_access(Digester *digester, const Entry *entry, EventType type) {
    LineUse *use = &digester->census->lines[entry->object];
    uint32_t line = use->is_kept ? tables_line(&digester->tables, use, entry->object) : 0;
    if (line)
        add(digester, (Event){.object = line,
                              tables_site(&digester->tables, entry->site),
                              .type = (uint8_t)type});
}

static EventType type_of_wait(const Entry *entry) {
    return entry->type == ENTRY_WAIT      ? EVENT_WAIT_BEGIN
           : entry->type == ENTRY_WOKEN   ? EVENT_WAIT_END
           : entry->type == ENTRY_TIMEOUT ? EVENT_TIMEOUT
           : entry->flags & FLAG_TRIED    ? EVENT_SIGNAL
                                          : EVENT_BROADCAST;
}

static bool is_wait(const Entry *entry) {
    return entry->type == ENTRY_WAIT || entry->type == ENTRY_WOKEN ||
           entry->type == ENTRY_TIMEOUT || entry->type == EVENT_UNSEEN_WAIT ||
           entry->type == EVENT_TAKE || entry->type == EVENT_WAIT_END ||
           entry->type == EVENT_TIMEOUT ||
           (entry->type == EVENT_BLOCKED && !(entry->flags & FLAG_ON_DISK));
}

/* Who waited for a lock in the recording is an accident, however they did their waiting. */
static void add_other(Digester *digester, const Entry *entry) {
    const Verdicts *verdicts = &digester->census->verdicts;
    if (is_wait(entry) && entry->clock < digester->excused_until)
        return;
    if (entry->type < ENTRY_ATOMIC)
        importer_add(digester->importer, placed(digester, (Event){.object = entry->object,
                                                                  entry->detail,
                                                                  entry->type,
                                                                  .flags = entry->flags}));
    else if (entry->type == ENTRY_CONTACT)
        digester->excused_until =
            is_on_lock_word(verdicts, entry) ? entry->clock + STEPS_OF_A_CONTACT : 0;
    else if (entry->type >= ENTRY_WAIT && entry->type <= ENTRY_NOTIFY &&
             !is_on_lock_word(verdicts, entry))
        add(digester, (Event){.object = tables_word(&digester->tables, entry),
                              entry->detail,
                              (uint8_t)type_of_wait(entry),
                              .flags = entry->flags & (FLAG_SPUN | FLAG_OPENS_BARRIER)});
}

static void begin_span(Digester *digester) {
    const DeepLog *log = digester->tables.log;
    History *history = digester->tables.history;
    const TrafficSpan *span = &log->spans[digester->next_span];
    Location site = log->sites[span->site];
    TrafficSum sum = {.ns = (double)span->steps * digester->speed->step_ns[site.module] +
                            (double)span->kernel_steps * digester->speed->kernel_step_ns};
    span_add_traffic(span, &sum);
    uint32_t flow = history_add_flow(history, &sum, NULL, 0);
    if (flow)
        history->flows.items[flow - 1].where = site.module ? name_site(&digester->symbols, site)
                                                           : "code that was compiled at run time";
    PUSH_OR_FAIL(history, thread_at(history, digester->thread)->stretches,
                 (Stretch){(uint64_t)digester->all_work, .flow = flow});
    digester->next_span = span->next;
}

static void digest_stride(void *context, const Stride *stride) {
    Digester *digester = context;
    const Speed *speed = digester->speed;
    const Verdicts *verdicts = &digester->census->verdicts;
    double ns = (double)stride->steps * speed->step_ns[verdicts->log->sites[stride->site].module] +
                (double)stride->kernel_steps * speed->kernel_step_ns;
    while (digester->next_span &&
           verdicts->log->spans[digester->next_span].first_clock < stride->entry->clock)
        begin_span(digester);
    digester->work += ns * digester->ticks_per_ns;
    digester->all_work += ns * digester->ticks_per_ns;
    digester->time = stride->entry->time;
    EventType access = access_in(verdicts, stride);
    if (stride->lock) {
        digester->excused_until = 0;
        if (stride->is_sampled)
            add_hold(digester, stride);
    } else if (access != EVENT_WORK) {
        add_access(digester, stride->entry, access);
    } else {
        add_other(digester, stride->entry);
    }
}

static void digest_thread(Digester *digester, const DeepThread *thread) {
    const Census *census = digester->census;
    EntryReader reader = entries_of(census->verdicts.log, thread);
    const Entry *first = next_entry(&reader);
    if (!first)
        return;
    digester->work = digester->all_work = 0;
    digester->next_span = thread->first_span;
    digester->excused_until = 0;
    digester->thread = importer_switch_to(digester->importer, thread->number);
    importer_add(digester->importer, (Event){0, thread->routine_site, (uint32_t)thread->id,
                                             LOG_IDENTITY, .time = first->time - 1});
    digester->tables.history->has_failed |=
        !walk_thread(&census->verdicts, thread, census->shift, digest_stride, digester);
    if (digester->work >= 1)
        add(digester, (Event){.type = EVENT_WORK});
}

static bool has_entry(const DeepLog *log, const DeepThread *thread, uint8_t type) {
    EntryReader reader = entries_of(log, thread);
    const Entry *entry = next_entry(&reader);
    while (entry && entry->type != type)
        entry = next_entry(&reader);
    return entry != NULL;
}

static void list_threads(Importer *importer, const DeepLog *log, const History *history) {
    FOR_EACH_DEEP_THREAD (thread, log)
        if (thread->entry_count > 0)
            importer_list_thread(importer, thread->number, thread->image,
                                 has_entry(log, thread, LOG_THREAD_END));
    importer_end_list(importer);
    FOR_EACH_DEEP_THREAD (thread, log) {
        EntryReader reader = entries_of(log, thread);
        for (const Entry *entry; !history->has_failed && (entry = next_entry(&reader));)
            if (entry->type == EVENT_JOIN)
                importer_note_join(importer, entry->object);
    }
}

static void mark_long_holds(Digester *digester) {
    const Census *census = digester->census;
    for (uint32_t lock = 1; census->shift > 0 && lock <= census->object_count; lock++) {
        uint32_t object = 2 * census->long_holds[lock] > census->holds[lock]
                              ? importer_object(digester->importer, lock)
                              : 0;
        digester->tables.history->objects.items[object].is_unsampled = object != 0;
    }
}

static void digest_all(Digester *digester, History *history) {
    const DeepLog *log = digester->tables.log;
    digester->symbols = (Symbols){log->modules, .arena = &history->arena};
    list_threads(digester->importer, log, history);
    FOR_EACH_DEEP_THREAD (thread, log) {
        if (history->has_failed || thread->entry_count == 0)
            continue;
        digest_thread(digester, thread);
        thread_at(history, digester->thread)->busiest_routine =
            busiest_traced_routine(&digester->symbols, log, thread);
    }
    mark_long_holds(digester);
    symbols_free(&digester->symbols);
}

void digest_log(Census *census, const Speed *speed, double stretch, Shared *shared,
                const RecordedWindow *window, History *history) {
    Importer *importer = importer_new(shared, window, history);
    Digester *digester = importer ? calloc(1, sizeof *digester) : NULL;
    history->is_deep = true;
    history->has_failed |= !digester;
    if (digester) {
        digester->census = census;
        digester->speed = speed;
        digester->importer = importer;
        digester->tables.log = census->verdicts.log;
        digester->tables.shared = shared;
        digester->tables.history = history;
        digester->ticks_per_ns = stretch / shared->ns_per_tick;
        digest_all(digester, history);
        tables_free(&digester->tables);
    }
    if (importer)
        importer_free(importer);
    free(digester);
}
