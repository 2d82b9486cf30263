#include "capture/history/links.h"

static int compare_moments(const void *left, const void *right) {
    const Event *a = ((const Moment *)left)->event;
    const Event *b = ((const Moment *)right)->event;
    return a->object != b->object ? ORDER_OF(a->object, b->object) : ORDER_OF(a->time, b->time);
}

static bool is_plain_hold(const History *history, const Event *event) {
    return (event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE) &&
           !object_of_event(history, event)->is_handed_over;
}

Moments history_gather(History *history, bool (*is_wanted)(const History *, const Event *)) {
    Moments moments = {0};
    FOR_EACH_THREAD (thread, history) {
        Event *event;
        FOR_EACH_EVENT (event, history, thread)
            if (!is_plain_hold(history, event) && !(event->flags & FLAG_DROPPED) &&
                is_wanted(history, event))
                PUSH_OR_FAIL(history, moments, (Moment){event, thread});
    }
    ARRAY_SORT(moments, compare_moments);
    return moments;
}

bool is_signal(const History *history, const Event *event) {
    (void)history;
    return (event->type == EVENT_SIGNAL || event->type == EVENT_BROADCAST) && event->object;
}

Moment *first_moment_after(const Moments *moments, uint32_t object, uint64_t time) {
    Moment bound = {.event = &(Event){.object = object, .time = time}};
    size_t low = 0;
    for (size_t high = moments->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_moments(&moments->items[middle], &bound) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? moments->items + low : moments->items;
}

Moment *end_of_object(const Moments *moments, Moment *first) {
    return first_moment_after(moments, first->event->object, UINT64_MAX);
}

void history_link(History *history, Moment cause, Moment wait) {
    wait.event->flags |= FLAG_AWAITS;
    PUSH_OR_FAIL(history, history->links, (Link){cause, wait, .number = 0});
}

static bool is_in_pool(const History *history, const Link *link) {
    return thread_shares_work(thread_at(history, link->cause.thread)) ||
           thread_shares_work(thread_at(history, link->wait.thread));
}

static bool is_void(const History *history, const Link *link) {
    return ((link->cause.event->flags | link->wait.event->flags) & FLAG_DROPPED) ||
           link->cause.event->time >= link->wait.event->time ||
           (link->cause.thread == link->wait.thread && !is_in_pool(history, link));
}

static uint64_t threads_of(const Link *link) {
    return key_of_pair(link->cause.thread, link->wait.thread);
}

/* Of the causes of one wait, the latest comes first. */
static int compare_by_threads(const void *left, const void *right) {
    const Link *a = left;
    const Link *b = right;
    if (threads_of(a) != threads_of(b))
        return ORDER_OF(threads_of(a), threads_of(b));
    return a->wait.event != b->wait.event ? ORDER_OF(a->wait.event, b->wait.event)
                                          : ORDER_OF(b->cause.event, a->cause.event);
}

static int compare_by_cause(const void *left, const void *right) {
    const Link *a = left;
    const Link *b = right;
    return a->cause.event != b->cause.event
               ? ORDER_OF((uintptr_t)a->cause.event, (uintptr_t)b->cause.event)
               : ORDER_OF(a->wait.event->time, b->wait.event->time);
}

static int compare_by_wait(const void *left, const void *right) {
    const Link *a = left;
    const Link *b = right;
    return a->wait.event != b->wait.event
               ? ORDER_OF((uintptr_t)a->wait.event, (uintptr_t)b->wait.event)
               : ORDER_OF(a->cause.event->time, b->cause.event->time);
}

/* A thread that has waited for a later event of another need not wait for an earlier one. */
void finish_links(History *history) {
    Links *links = &history->links;
    for (size_t i = 0; i < links->count; i++)
        links->items[i].wait.event->flags &= (uint16_t)~FLAG_AWAITS;
    ARRAY_SORT(*links, compare_by_threads);
    size_t kept = 0;
    for (size_t i = 0; i < links->count; i++) {
        Link link = links->items[i];
        const Link *last = kept > 0 ? &links->items[kept - 1] : NULL;
        bool is_implied = last && !last->number && threads_of(last) == threads_of(&link) &&
                          last->cause.event >= link.cause.event;
        if (is_implied || is_void(history, &link))
            continue;
        link.number = is_in_pool(history, &link) ? (uint32_t)kept + 1 : 0;
        link.cause.event->flags |= FLAG_CAUSES;
        link.wait.event->flags |= FLAG_AWAITS;
        links->items[kept++] = link;
        PUSH_OR_FAIL(history, history->links_by_wait, link);
    }
    links->count = kept;
    ARRAY_SORT(*links, compare_by_cause);
    ARRAY_SORT(history->links_by_wait, compare_by_wait);
}

static uintptr_t end_of(const Link *link, bool is_cause) {
    return (uintptr_t)(is_cause ? link->cause.event : link->wait.event);
}

static const Link *links_at(const Links *links, const Event *event, bool is_cause, size_t *count) {
    size_t first = 0;
    for (size_t high = links->count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (end_of(&links->items[middle], is_cause) < (uintptr_t)event)
            first = middle + 1;
        else
            high = middle;
    }
    while (first + *count < links->count &&
           end_of(&links->items[first + *count], is_cause) == (uintptr_t)event)
        ++*count;
    return links->items + first;
}

const Link *history_links_from(const History *history, const Event *cause, size_t *count) {
    *count = 0;
    return cause->flags & FLAG_CAUSES ? links_at(&history->links, cause, true, count) : NULL;
}

const Link *history_links_to(const History *history, const Event *wait, size_t *count) {
    *count = 0;
    return wait->flags & FLAG_AWAITS ? links_at(&history->links_by_wait, wait, false, count) : NULL;
}

bool history_waits_at(const History *history, const Event *event) {
    bool takes_unit =
        event_is(event, EVENT_TAKE) ||
        (event_is(event, EVENT_ACQUIRE) && object_of_event(history, event)->is_handed_over);
    return (event->flags & FLAG_AWAITS) || event_is(event, EVENT_BARRIER) ||
           event_is(event, EVENT_JOIN) ||
           (takes_unit && !object_of_event(history, event)->is_linked);
}
