/* Works out what ended each wait, so that a replay waits for the cause and not for the time. */
#include "capture/patterns/passes.h"

/* A futex that several threads each wake this often is a lock, though nobody may have slept on it.
 */
enum { WAKES_OF_A_LOCK = 8 };

/* A thread that polls with a time limit is really waiting for the wake-up that ends its polling.
 * `woken_later` is by object, and holds the last thread that was. */
static void merge_timeouts(const History *history, uint32_t thread, uint32_t *woken_later) {
    const HistoryThread *own = &history->threads.items[thread];
    for (size_t i = own->events.count; i-- > 0;) {
        Event *event = &own->events.items[i];
        if (event->type == EVENT_WAIT_END || event->type == EVENT_TAKE)
            woken_later[event->object] = thread;
        if (event->type == EVENT_TIMEOUT && event->object && woken_later[event->object] == thread)
            event->flags |= FLAG_DROPPED;
    }
}

/* A timed lock that is tried again until it succeeds is one wait for that lock. */
static void merge_retries(const History *history, uint32_t thread) {
    const HistoryThread *own = &history->threads.items[thread];
    uint32_t taken_next = 0;
    for (size_t i = own->events.count; i-- > 0;) {
        Event *event = &own->events.items[i];
        if (event->type == EVENT_TIMEOUT && event->object && event->object == taken_next)
            event->flags |= FLAG_DROPPED;
        else if (!event_only_marks(event))
            taken_next = event->type == EVENT_ACQUIRE ? event->object : 0;
    }
}

/* Shells sleep until SIGCHLD, or until a child closes its output, and only then ask for the child.
 * That sleep was the wait for it. */
static void merge_waits_for_children(const History *history, uint32_t thread) {
    Event *blocked = NULL;
    bool has_met_end = false;
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        bool is_at_end_of_file = event->type == EVENT_BYTES && event->detail == 0;
        has_met_end |= is_at_end_of_file;
        if (blocked && event->type == EVENT_JOIN && (has_met_end || (event->flags & FLAG_TRIED)))
            blocked->flags |= FLAG_DROPPED;
        if (event_only_marks(event) || event->type == EVENT_RECEIVE ||
            event->type == EVENT_WAIT_END || is_at_end_of_file)
            continue;
        blocked = event->type == EVENT_BLOCKED ? event : NULL;
        has_met_end = false;
    }
}

static bool is_wake(const History *history, const Event *event) {
    return event->type == EVENT_WAIT_END && event->object &&
           object_of_event(history, event)->type != OBJECT_SPIN_WORD;
}

static bool is_on_futex(const History *history, const Event *event) {
    return (is_signal(history, event) || is_wake(history, event)) &&
           object_of_event(history, event)->type == OBJECT_FUTEX;
}

/* The last event of that type before a wait's end, since the thread's last wait; or NULL. */
static Event *earlier_in_wait(const History *history, Moment end, EventType type) {
    for (Event *event = end.event; event-- > thread_at(history, end.thread)->events.items;)
        if (event->type == type || event->type == EVENT_WAIT_END)
            return event->type == type ? event : NULL;
    return NULL;
}

/* A wait whose beginning was not seen began before every signal that was. */
static uint64_t beginning_of(const History *history, Moment end) {
    const Event *begin = earlier_in_wait(history, end, EVENT_WAIT_BEGIN);
    return begin ? begin->time : 0;
}

typedef struct {
    uint32_t futex, wakes;
    bool has_waited;
} FutexUse;

/* Whoever sleeps on a lock's futex wakes it later. `uses` is by thread. */
static bool is_lock(const Moment *first, const Moment *end, FutexUse *uses) {
    uint32_t frequent_wakers = 0;
    for (const Moment *moment = first; moment < end; moment++) {
        FutexUse *use = &uses[moment->thread];
        if (use->futex != moment->event->object)
            *use = (FutexUse){.futex = moment->event->object};
        if (moment->event->type == EVENT_WAIT_END)
            use->has_waited = true;
        else if (use->has_waited)
            return true;
        else
            frequent_wakers += ++use->wakes == WAKES_OF_A_LOCK;
    }
    bool has_sleeper = false;
    for (const Moment *moment = first; moment < end; moment++)
        has_sleeper |= uses[moment->thread].has_waited;
    return frequent_wakers > 1 && !has_sleeper;
}

/* Each round of a barrier has its own value, and whoever comes last wakes them all. */
static bool is_barrier(const SyncObject *futex, const Moment *first, const Moment *end) {
    bool wakes_one = false;
    for (const Moment *moment = first; moment < end; moment++)
        wakes_one |= moment->event->type == EVENT_SIGNAL;
    return futex->has_varied && !futex->is_priced && !wakes_one;
}

/* Who held such a lock when another thread wanted it is an accident of the recording. */
static void find_unseen_locks(History *history) {
    Moments moments = history_gather(history, is_on_futex);
    FutexUse *uses = ARENA_NEW(&history->arena, FutexUse, history->threads.count);
    history->has_failed |= !uses;
    for (size_t i = 0; uses && i < moments.count;) {
        Moment *first = &moments.items[i];
        Moment *end = end_of_object(&moments, first);
        SyncObject *futex = object_of_event(history, first->event);
        bool takes_turns = is_lock(first, end, uses);
        bool opens = takes_turns && is_barrier(futex, first, end);
        for (const Moment *moment = first; opens && moment < end; moment++)
            moment->event->flags |= moment->event->type == EVENT_BROADCAST ? FLAG_OPENS_BARRIER : 0;
        futex->is_unseen_lock = futex->is_priced || (takes_turns && !opens);
        futex->is_priced |= futex->is_unseen_lock && history->is_sampled && !futex->has_varied;
        i += (size_t)(end - first);
    }
    free(moments.items);
}

typedef struct {
    Moments signals;
    bool *has_woken; /* by signal */
} Waking;

/* The first signal during the wait that has not woken another; else, any; else NULL. */
static Moment *cause_on_condition(const Waking *waking, uint64_t began, const Event *wake) {
    Moment *cause = NULL;
    Moment *end = first_moment_after(&waking->signals, wake->object, wake->time);
    for (Moment *signal = first_moment_after(&waking->signals, wake->object, began); signal < end;
         signal++) {
        cause = signal;
        if (!waking->has_woken[signal - waking->signals.items] ||
            signal->event->type == EVENT_BROADCAST)
            break;
    }
    return cause;
}

/* A process's signal stays pending, and a futex's word stays changed, so either may have come
 * before the wait began. */
static Moment *pending_signal(const Waking *waking, const Event *wake) {
    Moment *end = first_moment_after(&waking->signals, wake->object, wake->time);
    bool is_pending = end != waking->signals.items && end[-1].event->object == wake->object &&
                      !waking->has_woken[end - 1 - waking->signals.items];
    return is_pending ? end - 1 : NULL;
}

static void hide_wait(const History *history, Moment wake) {
    uint64_t began = beginning_of(history, wake);
    double ns = began ? (double)(wake.event->time - began) * history->unit_ns : 0;
    wake.event->type = EVENT_UNSEEN_WAIT;
    wake.event->detail = whole_microseconds(ns);
}

void link_arrival(History *history, Moment wake, Moment opening) {
    Event *arrival = earlier_in_wait(history, wake, EVENT_WAIT_BEGIN);
    if (arrival)
        history_link(history, (Moment){arrival, wake.thread}, opening);
}

/* From here on, a wake's detail is the number of its link, plus one; or 0 if it has none. */
static void match_wake(History *history, Waking *waking, Moment wake) {
    const SyncObject *object = object_of_event(history, wake.event);
    if (object->is_unseen_lock) {
        hide_wait(history, wake);
        return;
    }
    Moment *cause = object->type == OBJECT_SIGNALS
                        ? NULL
                        : cause_on_condition(waking, beginning_of(history, wake), wake.event);
    if (!cause && (object->type == OBJECT_SIGNALS || object->type == OBJECT_FUTEX))
        cause = pending_signal(waking, wake.event);
    wake.event->detail = 0;
    if (!cause || (object->type == OBJECT_FUTEX && cause->thread == wake.thread))
        return;
    waking->has_woken[cause - waking->signals.items] = true;
    if (cause->event->flags & FLAG_OPENS_BARRIER)
        link_arrival(history, wake, *cause);
    history_link(history, *cause, wake);
    wake.event->detail = (uint32_t)history->links.count;
    if (wake.event > thread_at(history, wake.thread)->events.items &&
        wake.event[-1].type == EVENT_BLOCKED && object->type == OBJECT_SIGNALS)
        wake.event[-1].flags |= FLAG_DROPPED;
}

Moment cause_of_wake(const History *history, const Event *wait_end) {
    bool has_cause = wait_end->object && wait_end->detail && !history->has_failed;
    return has_cause ? history->links.items[wait_end->detail - 1].cause : (Moment){0};
}

static void match_wakes(History *history) {
    Waking waking = {.signals = history_gather(history, is_signal)};
    Moments wakes = history_gather(history, is_wake);
    waking.has_woken = ARENA_NEW(&history->arena, bool, waking.signals.count);
    history->has_failed |= !waking.has_woken;
    for (size_t i = 0; waking.has_woken && i < wakes.count; i++)
        match_wake(history, &waking, wakes.items[i]);
    free(waking.signals.items);
    free(wakes.items);
}

static bool is_arrival(const History *history, const Event *event) {
    (void)history;
    return event->type == EVENT_BARRIER;
}

static uint64_t round_of(const Moment *arrival) {
    return key_of_pair(arrival->event->object, arrival->event->detail);
}

static int compare_rounds(const void *left, const void *right) {
    return ORDER_OF(round_of(left), round_of(right));
}

static void drop_incomplete_rounds(History *history) {
    Moments arrivals = history_gather(history, is_arrival);
    ARRAY_SORT(arrivals, compare_rounds);
    for (size_t first = 0, end = 0; first < arrivals.count; first = end) {
        while (end < arrivals.count &&
               round_of(&arrivals.items[first]) == round_of(&arrivals.items[end]))
            end++;
        bool is_complete =
            end - first == object_of_event(history, arrivals.items[first].event)->barrier_size;
        for (size_t i = first; i < end && !is_complete; i++)
            arrivals.items[i].event->flags |= FLAG_DROPPED;
    }
    free(arrivals.items);
}

void resolve_dependencies(History *history) {
    uint32_t *woken_later = ARENA_NEW(&history->arena, uint32_t, history->objects.count);
    history->has_failed |= !woken_later;
    for (uint32_t thread = 1; woken_later && thread < history->threads.count; thread++) {
        merge_timeouts(history, thread, woken_later);
        merge_retries(history, thread);
        merge_waits_for_children(history, thread);
    }
    find_unseen_locks(history);
    match_wakes(history);
    drop_incomplete_rounds(history);
}
