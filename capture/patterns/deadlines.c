/* Finds the threads that work until the clock says so. More CPUs would not end that work sooner. */
#include <math.h>

#include "capture/patterns/passes.h"

/* A thread that only reports its progress, or checks a time limit, works on after the deadline. */
static const double LONGEST_WINDING_UP_NS = 3e6, SHORTEST_SPAN_NS = 20e6;

static bool stops_work(const History *history, const Event *event) {
    return event->type == EVENT_WAIT_BEGIN || history_waits_at(history, event) ||
           (event->type == EVENT_BLOCKED && !(event->flags & FLAG_ON_DISK)) ||
           event->type == EVENT_TIMEOUT || event->type == EVENT_UNSEEN_WAIT;
}

/* One place in the code that watches the clock. */
typedef struct {
    double passings, stops;
    double own_time, longest_time; /* that one thread worked until its deadlines */
    uint32_t thread;               /* whose is the first of those */
} Watcher;

typedef struct {
    History *history;
    NumberMap places;
    ARRAY(Watcher) watchers; /* numbered like those */
} DeadlineSearch;

/* NULL if memory runs out. */
static Watcher *watcher_at(DeadlineSearch *search, uint32_t place) {
    uint32_t number = number_map_add(&search->places, place);
    search->history->has_failed |= number == NO_NUMBER;
    if (number == search->watchers.count)
        PUSH_OR_FAIL(search->history, search->watchers, (Watcher){0});
    return search->history->has_failed ? NULL : &search->watchers.items[number];
}

static void note_stop(Watcher *watcher, uint32_t thread, double span) {
    watcher->stops++;
    watcher->own_time = (watcher->thread == thread ? watcher->own_time : 0) + span;
    watcher->thread = thread;
    watcher->longest_time = fmax(watcher->longest_time, watcher->own_time);
}

static void follow_deadlines(DeadlineSearch *search, uint32_t thread) {
    const History *history = search->history;
    const HistoryThread *own = thread_at(history, thread);
    uint64_t began = own->is_spawned ? own->spawned_at : history->first_time;
    Watcher *watcher = NULL;
    double span = 0;
    double since_deadline_ns = INFINITY;
    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        since_deadline_ns += event->work * history->unit_ns;
        if (event->type == EVENT_DEADLINE && (watcher = watcher_at(search, event->detail))) {
            watcher->passings += since_deadline_ns > LONGEST_WINDING_UP_NS;
            span = (double)event->time - (double)began;
            since_deadline_ns = 0;
        }
        if (!stops_work(history, event) && event != &own->events.items[own->events.count - 1])
            continue;
        if (watcher && since_deadline_ns <= LONGEST_WINDING_UP_NS)
            note_stop(watcher, thread, span * history->unit_ns >= SHORTEST_SPAN_NS ? span : 0);
        since_deadline_ns = INFINITY;
        began = event->time;
    }
}

/* The last to be set, or the first to call one off after that time. */
static const Event *find_alarm(const History *history, bool is_set, uint64_t after) {
    const Event *found = NULL;
    const Event *event;
    FOR_EACH_THREAD (thread, history)
        FOR_EACH_EVENT (event, history, thread)
            if (event->type == EVENT_ALARM && (event->detail > 0) == is_set &&
                event->time >= after && (!found || (event->time > found->time) == is_set))
                found = event;
    return found;
}

/* How long the threads worked, if they ended as an alarm rang. On one CPU they wind up in turn. */
static double time_until_alarm(const History *history) {
    const Event *alarm = find_alarm(history, true, 0);
    if (!alarm)
        return 0;
    double rang = (double)alarm->time + alarm->detail * 1e6 / history->unit_ns;
    const Event *calling_off = find_alarm(history, false, alarm->time);
    if (calling_off && (double)calling_off->time < rang)
        return 0;
    double began = rang;
    double ended = 0;
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        if (!own->is_busy)
            continue;
        began = fmin(began, (double)(own->is_spawned ? own->spawned_at : history->first_time));
        ended = fmax(ended, (double)own->ended_at);
    }
    double margin = LONGEST_WINDING_UP_NS / history->unit_ns;
    double span = rang - began;
    bool ends_then = ended >= rang - margin && ended <= rang + margin + span / 5;
    return ends_then && span * history->unit_ns >= SHORTEST_SPAN_NS ? span : 0;
}

/* Work may also stop by chance, just after a deadline for some housekeeping, but not every time.
 * Transactions are counted by the second, however long the run is. */
void resolve_deadlines(History *history) {
    DeadlineSearch search = {.history = history};
    FOR_EACH_THREAD (thread, history)
        if (thread_at(history, thread)->is_busy)
            follow_deadlines(&search, thread);
    for (size_t i = 0; i < search.watchers.count; i++) {
        const Watcher *watcher = &search.watchers.items[i];
        if (watcher->stops >= 0.9 * watcher->passings)
            history->fixed_time = fmax(history->fixed_time, watcher->longest_time);
    }
    history->fixed_time = fmax(history->fixed_time, time_until_alarm(history));
    free(search.watchers.items);
    number_map_free(&search.places);
    if (history->has_commits || history->is_server)
        history->fixed_time = 0;
    double shared_work = fmax((double)history->work - history_least_time(history), 1);
    history_doubt(history, (HistoryDoubt){DOUBT_FIXED_TIME,
                                          .size = fmin(history->fixed_time / shared_work, 1)});
}
