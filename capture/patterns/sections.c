#include "capture/patterns/sections.h"

/* By object. */
typedef struct {
    uint32_t mutex; /* of a condition */
    bool has_condition;
    size_t last_section; /* of a mutex, plus one */
} Pairing;

/* A wait is a release, and then at once the beginning of the wait itself. */
static bool begins_wait(const History *history, uint32_t thread, const Event *event) {
    const HistoryThread *own = thread_at(history, thread);
    return event->type == EVENT_RELEASE && event->object &&
           event + 1 < own->events.items + own->events.count && event[1].type == EVENT_WAIT_BEGIN &&
           object_of_event(history, event + 1)->type == OBJECT_CONDITION;
}

static void pair_up(const History *history, uint32_t thread, Pairing *pairings) {
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (begins_wait(history, thread, event)) {
            pairings[event->object].has_condition = true;
            pairings[event[1].object].mutex = event->object;
        }
    }
}

static CriticalSection *last_section(const CriticalSections *sections, const Pairing *mutex,
                                     uint32_t thread) {
    CriticalSection *last = mutex->last_section ? &sections->items[mutex->last_section - 1] : NULL;
    return last && last->thread == thread ? last : NULL;
}

static void note_hold(History *history, CriticalSections *sections, Pairing *mutex, Moment moment) {
    Event *event = moment.event;
    CriticalSection *open = last_section(sections, mutex, moment.thread);
    open = open && !section_is_whole(open) ? open : NULL;
    if (open && event->type == EVENT_ACQUIRE) {
        open->last = event;
        open->end = event + 1;
    } else if (open) {
        bool waits = begins_wait(history, moment.thread, event);
        open->condition = waits ? event[1].object : open->condition;
        open->end = event + 1 + waits;
    } else if (event->type == EVENT_ACQUIRE) {
        PUSH_OR_FAIL(history, *sections,
                     (CriticalSection){event, event, event + 1, .thread = moment.thread,
                                       .routine = thread_at(history, moment.thread)->routine,
                                       .mutex = event->object, .site = event->detail});
        mutex->last_section = sections->count;
    }
}

static void add_sections(History *history, uint32_t thread, Pairing *pairings,
                         CriticalSections *sections) {
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->type == EVENT_SIGNAL || event->type == EVENT_BROADCAST) {
            CriticalSection *last =
                last_section(sections, &pairings[pairings[event->object].mutex], thread);
            if (last && !last->signal)
                last->signal = event;
        } else if ((event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE) &&
                   pairings[event->object].has_condition) {
            note_hold(history, sections, &pairings[event->object], (Moment){event, thread});
        }
    }
}

CriticalSections sections_find(History *history) {
    CriticalSections sections = {0};
    Pairing *pairings = calloc(history->objects.count, sizeof *pairings);
    history->has_failed |= !pairings;
    if (!pairings)
        return sections;
    FOR_EACH_THREAD (thread, history)
        pair_up(history, thread, pairings);
    FOR_EACH_THREAD (thread, history)
        add_sections(history, thread, pairings, &sections);
    free(pairings);
    return sections;
}

static int compare_groups(const CriticalSection *a, const CriticalSection *b, Grouping grouping) {
    if (a->mutex != b->mutex || grouping == BY_MUTEX)
        return ORDER_OF(a->mutex, b->mutex);
    if (a->site != b->site || grouping == BY_SITE)
        return ORDER_OF(a->site, b->site);
    return ORDER_OF(a->routine, b->routine);
}

/* At one site, what matters is when threads arrive. Otherwise it is when they get through. */
static int compare_sections(const void *left, const void *right, void *context) {
    const CriticalSection *a = left;
    const CriticalSection *b = right;
    Grouping grouping = *(const Grouping *)context;
    int order = compare_groups(a, b, grouping);
    if (order != 0)
        return order;
    return grouping == BY_SITE ? ORDER_OF(a->first->time, b->first->time)
                               : ORDER_OF(a->last->time, b->last->time);
}

void sections_visit(CriticalSections *sections, Grouping grouping,
                    void (*visit)(void *context, SectionRun span), void *context) {
    if (sections->count == 0)
        return;
    qsort_r(sections->items, sections->count, sizeof(CriticalSection), compare_sections, &grouping);
    CriticalSection *end = sections->items + sections->count;
    for (SectionRun span = {sections->items, sections->items}; span.first < end;
         span.first = span.end) {
        while (span.end < end && compare_groups(span.first, span.end, grouping) == 0)
            span.end++;
        visit(context, span);
    }
}
