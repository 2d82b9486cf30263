/* Works out what each thread waited for, so that a replay waits for the cause and not for the time.
 */
#include <stdlib.h>

#include "capture/sync/history.h"

typedef struct {
    Event *event;
    uint32_t log, object;
    uint32_t order; /* a serial, or a barrier's round */
    uint32_t began; /* a wait's first serial; for a signal, whether it has woken someone */
} Mention;

typedef ARRAY(Mention) Mentions;

typedef struct {
    Mentions signals, waits, semaphores, barriers;
} Gathered;

static int compare_mentions(const void *left, const void *right) {
    const Mention *a = left;
    const Mention *b = right;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void sort_mentions(Mentions *mentions) {
    if (mentions->count > 1)
        qsort(mentions->items, mentions->count, sizeof(Mention), compare_mentions);
}

static Mentions *list_for(Gathered *gathered, EventType type) {
    switch (type) {
    case EVENT_SIGNAL:
    case EVENT_BROADCAST:
        return &gathered->signals;
    case EVENT_WAIT_END:
        return &gathered->waits;
    case EVENT_POST:
    case EVENT_TAKE:
        return &gathered->semaphores;
    case EVENT_BARRIER:
        return &gathered->barriers;
    default:
        return NULL;
    }
}

static bool gather(const Recording *recording, uint32_t log, Gathered *gathered) {
    Event begin = {0};
    Event *event;
    FOR_EACH_EVENT (event, recording, log) {
        if (event->type == EVENT_WAIT_BEGIN)
            begin = *event;
        bool ends_wait =
            event->type == EVENT_WAIT_END || (event->type == EVENT_TIMEOUT && !event->object);
        event->object = ends_wait ? begin.object : event->object;
        Mentions *list = list_for(gathered, event->type);
        Mention mention = {event, log, event->object, event->detail, ends_wait ? begin.detail : 0};
        if (list && !event->object)
            event->flags |= FLAG_DROPPED;
        else if (list && !ARRAY_PUSH(*list, mention))
            return false;
    }
    return true;
}

/* A thread that polls with a time limit is really waiting for the wake-up that ends its polling. */
static void merge_timeouts(const Recording *recording, uint32_t log, uint64_t *last_success) {
    uint64_t place = (uint64_t)log << 40; /* above all of the earlier threads' */
    Event *event;
    FOR_EACH_EVENT (event, recording, log)
        if (event->type == EVENT_WAIT_END || event->type == EVENT_TAKE)
            last_success[event->object] = ++place;
    place = (uint64_t)log << 40;
    FOR_EACH_EVENT (event, recording, log) {
        place += event->type == EVENT_WAIT_END || event->type == EVENT_TAKE;
        if (event->type == EVENT_TIMEOUT && last_success[event->object] > place)
            event->flags |= FLAG_DROPPED;
    }
}

/* Shells sleep until SIGCHLD, and only then ask for the child. That sleep was the wait for it. */
static void merge_waits_for_children(const Recording *recording, uint32_t log) {
    Event *blocked = NULL;
    Event *event;
    FOR_EACH_EVENT (event, recording, log) {
        if (blocked && event->type == EVENT_JOIN && (event->flags & FLAG_TRIED))
            blocked->flags |= FLAG_DROPPED;
        if (event->type != EVENT_WORK)
            blocked = event->type == EVENT_BLOCKED ? event : NULL;
    }
}

static size_t first_after(const Mentions *signals, Mention start) {
    size_t low = 0;
    for (size_t high = signals->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_mentions(&signals->items[middle], &start) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first signal during the wait that has not woken another; else, any; else NULL. */
static Mention *cause_of(const Mention *wait, Mentions *signals) {
    Mention *cause = NULL;
    for (size_t i = first_after(signals, (Mention){.object = wait->object, .order = wait->began});
         i < signals->count && compare_mentions(&signals->items[i], wait) < 0; i++) {
        cause = &signals->items[i];
        if (!cause->began || cause->event->type == EVENT_BROADCAST)
            break;
    }
    return cause;
}

static int compare_wakes(const void *left, const void *right) {
    const Wake *a = left;
    const Wake *b = right;
    uint64_t first = (uint64_t)a->serial << 32 | a->woken;
    uint64_t second = (uint64_t)b->serial << 32 | b->woken;
    return (first > second) - (first < second);
}

static bool match_wakes(Recording *recording, Gathered *gathered) {
    for (size_t i = 0; i < gathered->waits.count; i++) {
        const Mention *wait = &gathered->waits.items[i];
        Mention *cause = cause_of(wait, &gathered->signals);
        if (!cause) {
            wait->event->flags |= FLAG_DROPPED;
            continue;
        }
        cause->began = true;
        wait->event->object = cause->log;
        if (!ARRAY_PUSH(recording->wakes, (Wake){cause->order, wait->log}))
            return false;
    }
    if (recording->wakes.count > 1)
        qsort(recording->wakes.items, recording->wakes.count, sizeof(Wake), compare_wakes);
    return true;
}

/* A semaphore starts with what it was given, or more if posts came from outside the recording. */
static void find_first_values(Recording *recording, const Mentions *uses) {
    int64_t shortfall = 0;
    uint32_t takes = 0;
    for (size_t i = 0; i < uses->count; i++) {
        const Mention *use = &uses->items[i];
        if (i == 0 || use[-1].object != use->object)
            shortfall = takes = 0;
        takes += use->event->type == EVENT_TAKE;
        shortfall += use->event->type == EVENT_TAKE ? 1 : -1;
        uint32_t given = recording->shared->objects[use->object].count;
        int64_t needed = takes < given ? takes : given;
        needed = shortfall > needed ? shortfall : needed;
        ObjectFacts *facts = &recording->objects[use->object];
        facts->first_value = needed > facts->first_value ? (uint32_t)needed : facts->first_value;
    }
}

static void drop_incomplete_rounds(const Recording *recording, const Mentions *arrivals) {
    for (size_t first = 0, end = 0; first < arrivals->count; first = end) {
        while (end < arrivals->count &&
               compare_mentions(&arrivals->items[first], &arrivals->items[end]) == 0)
            end++;
        bool is_complete =
            end - first == recording->shared->objects[arrivals->items[first].object].count;
        for (size_t i = first; i < end && !is_complete; i++)
            arrivals->items[i].event->flags |= FLAG_DROPPED;
    }
}

bool resolve_dependencies(Recording *recording) {
    Gathered gathered = {0};
    uint64_t *last_success = ARENA_NEW(&recording->arena, uint64_t, recording->object_count);
    bool is_resolved = last_success != NULL;
    for (uint32_t log = 1; is_resolved && log < recording->log_count; log++) {
        is_resolved = gather(recording, log, &gathered);
        merge_timeouts(recording, log, last_success);
        merge_waits_for_children(recording, log);
    }
    Mentions *const lists[] = {&gathered.signals, &gathered.waits, &gathered.semaphores,
                               &gathered.barriers};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        sort_mentions(lists[i]);
    is_resolved = is_resolved && match_wakes(recording, &gathered);
    find_first_values(recording, &gathered.semaphores);
    drop_incomplete_rounds(recording, &gathered.barriers);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]->items);
    return is_resolved;
}
