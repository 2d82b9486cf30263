/* Finds the threads that work until the clock says so. More CPUs would not end that work sooner. */
#include <math.h>

#include "capture/patterns/passes.h"

/* A thread that only reports its progress, or checks a time limit, works on after the deadline. */
static const double LONGEST_WINDING_UP_NS = 3e6, SHORTEST_SPAN_NS = 20e6;

static bool stops_work(const History *history, const Event *event) {
    return event->type == EVENT_WAIT_BEGIN || history_waits_at(history, event) ||
           (event->type == EVENT_BLOCKED && !(event->flags & FLAG_ON_DISK)) ||
           event->type == EVENT_TIMEOUT;
}

static double time_until_deadlines(const History *history, uint32_t thread) {
    const HistoryThread *own = thread_at(history, thread);
    uint64_t began = own->is_spawned ? own->spawned_at : history->first_time;
    double total = 0;
    double span = 0;
    double since_deadline_ns = INFINITY;
    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        since_deadline_ns += event->work * history->unit_ns;
        if (event->type == EVENT_DEADLINE) {
            span = (double)event->time - (double)began;
            since_deadline_ns = 0;
        }
        if (!stops_work(history, event) && event != &own->events.items[own->events.count - 1])
            continue;
        if (since_deadline_ns <= LONGEST_WINDING_UP_NS &&
            span * history->unit_ns >= SHORTEST_SPAN_NS)
            total += span;
        since_deadline_ns = INFINITY;
        began = event->time;
    }
    return total;
}

/* Transactions are counted by the second, however long the run is. */
void resolve_deadlines(History *history) {
    FOR_EACH_THREAD (thread, history)
        if (thread_at(history, thread)->is_busy)
            history->fixed_time = fmax(history->fixed_time, time_until_deadlines(history, thread));
    if (history->has_commits || history->is_server)
        history->fixed_time = 0;
    double shared_work = fmax((double)history->work - history_least_time(history), 1);
    history_doubt(history, (HistoryDoubt){DOUBT_FIXED_TIME,
                                          .size = fmin(history->fixed_time / shared_work, 1)});
}
