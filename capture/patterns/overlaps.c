/* A processor asks for a static variable's line without waiting for the reads before it, since the
 * address depends on none of them. If the line is then written, that store alone stands for its
 * fetch: a thread runs on past a store, as it did past this read. */
#include "capture/patterns/resolve.h"

static bool is_close(const Event *event, double work_ns) {
    return event_accesses_line(event) && event->work * work_ns < RUN_AHEAD_NS;
}

static bool is_soon_written(const Event *read, const Event *end, double work_ns) {
    enum { MOST_ACCESSES_BETWEEN = 8 };
    for (const Event *later = read + 1;
         later < end && later <= read + MOST_ACCESSES_BETWEEN && is_close(later, work_ns); later++)
        if (later->object == read->object && later->type == EVENT_WRITE)
            return true;
    return false;
}

static void overlap_in_thread(History *history, uint32_t thread, double work_ns) {
    const HistoryThread *own = thread_at(history, thread);
    const Event *first_read = NULL;
    double ns_since = 0;
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        ns_since += event->work * work_ns;
        if (ns_since >= RUN_AHEAD_NS || (event->type != EVENT_READ && event->type != EVENT_WRITE))
            first_read = NULL;
        if (!event_is(event, EVENT_READ))
            continue;
        if (!first_read) {
            first_read = event;
            ns_since = 0;
        } else if (event->object != first_read->object &&
                   object_of_event(history, event)->is_static &&
                   is_soon_written(event, own->events.items + own->events.count, work_ns)) {
            event->flags |= FLAG_DROPPED;
        }
    }
}

void overlap_fetches(History *history, double work_ns) {
    FOR_EACH_THREAD (thread, history)
        overlap_in_thread(history, thread, work_ns);
}
