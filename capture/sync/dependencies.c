/* Works out what each thread waited for, so that a replay waits for the cause and not the time. */
#include <stdlib.h>

#include "capture/sync/history.h"

/* An event, taken out of its thread so that it can be sorted among others on its object. */
typedef struct {
    Event *event;
    uint32_t thread, object;
    uint32_t order; /* a serial number, or a barrier's round */
    uint32_t began; /* the serial number at which a wait began */
    bool has_woken; /* a signal that some wait has claimed */
} Use;

typedef ARRAY(Use) Uses;

typedef struct {
    Uses signals, waits, semaphores, barriers;
} UsesByType;

static int compare_uses(const void *left, const void *right) {
    const Use *a = left;
    const Use *b = right;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static Uses *list_for(UsesByType *uses, EventType type) {
    switch (type) {
    case EVENT_SIGNAL:
    case EVENT_BROADCAST:
        return &uses->signals;
    case EVENT_WAIT_END:
        return &uses->waits;
    case EVENT_POST:
    case EVENT_TAKE:
        return &uses->semaphores;
    case EVENT_BARRIER:
        return &uses->barriers;
    case EVENT_WORK:
    case EVENT_BLOCKED:
    case EVENT_TIMEOUT:
    case EVENT_ACQUIRE:
    case EVENT_RELEASE:
    case EVENT_COMMIT:
    case EVENT_SPAWN:
    case EVENT_JOIN:
    case EVENT_WAIT_BEGIN:
    case EVENT_UNSEEN_WAIT:
    case EVENT_CALL:
    case EVENT_READY:
    case EVENT_SEND:
    case EVENT_RECEIVE:
    case EVENT_BYTES:
        return NULL;
    }
    UNREACHABLE();
}

/* A wait whose beginning was not seen began before every signal that was. */
static bool gather(const History *history, uint32_t thread, UsesByType *uses) {
    uint32_t began = 0;
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->type == EVENT_WAIT_BEGIN)
            began = event->detail;
        Uses *list = list_for(uses, event->type);
        if (list && !event->object)
            event->flags |= FLAG_DROPPED;
        else if (list && !ARRAY_PUSH(*list, (Use){event, thread, event->object, event->detail,
                                                  .began = began}))
            return false;
    }
    return true;
}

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
        if (event_only_marks(event) || event->type == EVENT_RECEIVE || is_at_end_of_file)
            continue;
        blocked = event->type == EVENT_BLOCKED ? event : NULL;
        has_met_end = false;
    }
}

static size_t first_after(const Uses *signals, Use start) {
    size_t low = 0;
    for (size_t high = signals->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_uses(&signals->items[middle], &start) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first signal during the wait that has not woken another; else, any; else NULL. */
static Use *cause_of(const Use *wait, Uses *signals) {
    Use *cause = NULL;
    for (size_t i = first_after(signals, (Use){.object = wait->object, .order = wait->began});
         i < signals->count && compare_uses(&signals->items[i], wait) < 0; i++) {
        cause = &signals->items[i];
        if (!cause->has_woken || cause->event->type == EVENT_BROADCAST)
            break;
    }
    return cause;
}

static int compare_wakes(const void *left, const void *right) {
    const Wake *a = left;
    const Wake *b = right;
    uint64_t first = key_of_pair(a->serial, a->woken);
    uint64_t second = key_of_pair(b->serial, b->woken);
    return (first > second) - (first < second);
}

static bool match_wakes(History *history, UsesByType *uses) {
    for (size_t i = 0; i < uses->waits.count; i++) {
        const Use *wait = &uses->waits.items[i];
        Use *cause = cause_of(wait, &uses->signals);
        if (!cause) {
            wait->event->flags |= FLAG_DROPPED;
            continue;
        }
        cause->has_woken = true;
        wait->event->object = cause->thread;
        if (!ARRAY_PUSH(history->wakes, (Wake){cause->order, wait->thread}))
            return false;
    }
    if (history->wakes.count > 1)
        qsort(history->wakes.items, history->wakes.count, sizeof(Wake), compare_wakes);
    return true;
}

/* A semaphore starts with what it was given, or more if posts came from outside the history. */
static void find_first_values(History *history, const Uses *uses) {
    int64_t shortfall = 0;
    uint32_t takes = 0;
    for (size_t i = 0; i < uses->count; i++) {
        const Use *use = &uses->items[i];
        if (i == 0 || use[-1].object != use->object)
            shortfall = takes = 0;
        takes += use->event->type == EVENT_TAKE;
        shortfall += use->event->type == EVENT_TAKE ? 1 : -1;

        SyncObject *semaphore = &history->objects.items[use->object];
        int64_t needed = takes < semaphore->count ? takes : semaphore->count;
        needed = shortfall > needed ? shortfall : needed;
        if (needed > semaphore->first_value)
            semaphore->first_value = (uint32_t)needed;
    }
}

/* A history that starts late has posts by threads that held the semaphore already. What they held
 * was not there to be taken. */
static void leave_out_held_units(History *history, const Uses *uses) {
    int64_t surplus = 0;
    uint32_t whole = 0;
    for (size_t i = 0; i < uses->count; i++) {
        const Use *use = &uses->items[i];
        SyncObject *semaphore = &history->objects.items[use->object];
        if (i == 0 || use[-1].object != use->object) {
            surplus = 0;
            whole = semaphore->count;
        }
        surplus += use->event->type == EVENT_POST ? 1 : -1;
        if (whole - surplus < semaphore->count)
            semaphore->count = whole > surplus ? (uint32_t)(whole - surplus) : 0;
    }
}

static void drop_incomplete_rounds(const History *history, const Uses *arrivals) {
    for (size_t first = 0, end = 0; first < arrivals->count; first = end) {
        while (end < arrivals->count &&
               compare_uses(&arrivals->items[first], &arrivals->items[end]) == 0)
            end++;
        bool is_complete =
            end - first == history->objects.items[arrivals->items[first].object].count;
        for (size_t i = first; i < end && !is_complete; i++)
            arrivals->items[i].event->flags |= FLAG_DROPPED;
    }
}

bool resolve_dependencies(History *history) {
    UsesByType uses = {0};
    uint32_t *woken_later = ARENA_NEW(&history->arena, uint32_t, history->objects.count);
    bool is_resolved = woken_later != NULL;
    for (uint32_t thread = 1; is_resolved && thread < history->threads.count; thread++) {
        is_resolved = gather(history, thread, &uses);
        merge_timeouts(history, thread, woken_later);
        merge_retries(history, thread);
        merge_waits_for_children(history, thread);
    }

    Uses *const lists[] = {&uses.signals, &uses.waits, &uses.semaphores, &uses.barriers};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i]->count > 1)
            qsort(lists[i]->items, lists[i]->count, sizeof(Use), compare_uses);
    is_resolved = is_resolved && match_wakes(history, &uses);
    if (history->starts_late)
        leave_out_held_units(history, &uses.semaphores);
    find_first_values(history, &uses.semaphores);
    drop_incomplete_rounds(history, &uses.barriers);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]->items);
    return is_resolved;
}
