#include "tests/support/histories.h"

#include "capture/history/statements.h"
#include "capture/patterns/resolve.h"
#include "tests/support/support.h"

History history;
static uint32_t serial_number;

void begin_history(uint32_t threads) {
    history_free(&history);
    history_init(&history);
    history.unit_ns = 1;
    for (uint32_t thread = 1; thread <= threads; thread++)
        history_add_thread(&history, thread, format("t%u", thread));
}

uint32_t object_at(uint64_t address, ObjectType type) {
    uint32_t object = history_object_at(&history, address, type);
    history.objects.items[object].row = format("lock%u", object);
    return object;
}

void make_alike(uint32_t first) {
    for (uint32_t thread = first; thread < history.threads.count; thread++)
        thread_at(&history, thread)->routine = 1;
}

void add_event(uint32_t thread, EventType type, uint32_t object, uint32_t detail, int flags) {
    history_add_event(&history, thread,
                      (Event){.object = object, detail, (uint8_t)type, (uint16_t)flags});
}

void add_work(uint32_t thread, uint32_t ns) {
    history_add_event(&history, thread,
                      (Event){.work = ns, .type = EVENT_WORK, .time = history.last_time + ns});
}

void add_transfer(uint32_t thread, EventType type, uint32_t channel, uint32_t bytes, int flags) {
    add_event(thread, type, channel, ++serial_number, flags);
    add_event(thread, EVENT_BYTES, 0, bytes, 0);
}

void fall_asleep(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site) {
    add_event(thread, EVENT_ACQUIRE, mutex, site, 0);
    add_event(thread, EVENT_RELEASE, mutex, 0, 0);
    add_event(thread, EVENT_WAIT_BEGIN, condition, 0, 0);
}

void wake_up(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site) {
    add_event(thread, EVENT_WAIT_END, condition, 0, 0);
    add_event(thread, EVENT_ACQUIRE, mutex, site, 0);
    add_event(thread, EVENT_RELEASE, mutex, 0, 0);
}

void pass_through(uint32_t thread, uint32_t mutex, uint32_t condition, uint32_t site) {
    add_event(thread, EVENT_ACQUIRE, mutex, site, 0);
    if (condition)
        add_event(thread, EVENT_SIGNAL, condition, 0, 0);
    add_event(thread, EVENT_RELEASE, mutex, 0, 0);
}

void resolve_history(void) {
    ck_assert(history_resolve(&history));
}

static void collect(void *written, Record record) {
    const char **text = written;
    *text = format("%s%s %s; ", *text, STATEMENTS[record.type].keyword,
                   record.name ? record.name : format("%g", record.amount));
}

const char *statements_of(uint32_t thread) {
    const char *written = "";
    Statements out = {&history, TRACE_OF_LOCKS, .unit_ns = 1000, collect, &written};
    statements_begin_thread(&out, thread, thread == 1);
    const Event *event;
    FOR_EACH_EVENT (event, &history, thread)
        statements_put_event(&out, thread, event);
    return written;
}

unsigned flags_of(uint32_t thread, size_t event) {
    return thread_at(&history, thread)->events.items[event].flags;
}

size_t count_kept(uint32_t thread, EventType type) {
    size_t count = 0;
    const Event *event;
    FOR_EACH_EVENT (event, &history, thread)
        count += event_is(event, type);
    return count;
}

size_t count_links(uint32_t from_thread, uint32_t to_thread) {
    size_t count = 0;
    for (const Link *link = history.links.items; link < history.links.items + history.links.count;
         link++)
        count += link->cause.thread == from_thread && link->wait.thread == to_thread;
    return count;
}

HistoryDoubt doubt_raised(DoubtKind kind) {
    for (size_t i = 0; i < history.doubts.count; i++)
        if (history.doubts.items[i].kind == kind)
            return history.doubts.items[i];
    return (HistoryDoubt){kind, .size = 0};
}
