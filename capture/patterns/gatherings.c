/* Finds the barriers and countdowns that are built from a mutex and a condition.
 *
 * Only the last thread to arrive signals. In a replay another may be the last, so that one has to
 * wait for all who came before it. */
#include "capture/patterns/sections.h"

/* All but the last wait for its broadcast. */
static bool is_barrier(SectionRun span) {
    for (const CriticalSection *section = span.first; section < span.end; section++)
        if (section->signal ? section->condition || section->signal->type != EVENT_BROADCAST
                            : !section->condition)
            return false;
    return true;
}

typedef struct {
    History *history;
    Moments acquisitions; /* of the mutexes that have sections */
} GatheringSearch;

/* Whether the next thread to take the mutex comes from the same site. */
static bool is_followed_by_its_like(const GatheringSearch *search, const CriticalSection *section) {
    const Moments *all = &search->acquisitions;
    const Moment *next = first_moment_after(all, section->mutex, section->last->time);
    return next < all->items + all->count && queue_key(next->event) == queue_key(section->first);
}

/* Nobody waits, some pass silently before each signal, and none between that and its answer. */
static bool is_countdown(const GatheringSearch *search, SectionRun span) {
    for (const CriticalSection *section = span.first; section < span.end; section++) {
        bool is_out_of_turn = section->signal && (section == span.first || section[-1].signal ||
                                                  is_followed_by_its_like(search, section));
        if (section->condition || is_out_of_turn)
            return false;
    }
    return true;
}

static void examine(void *context, SectionRun span) {
    GatheringSearch *search = context;
    bool are_at_barrier = is_barrier(span);
    if (!are_at_barrier && !is_countdown(search, span))
        return;
    CriticalSection *earliest = span.first;
    for (CriticalSection *last = span.first; last < span.end; last++) {
        for (; last->signal && earliest <= last; earliest++) {
            earliest->is_at_barrier = are_at_barrier;
            if (earliest < last)
                history_link(search->history, (Moment){earliest->first, earliest->thread},
                             (Moment){last->first, last->thread});
        }
    }
}

static void list_acquisitions(void *context, SectionRun span) {
    GatheringSearch *search = context;
    for (const CriticalSection *section = span.first; section < span.end; section++)
        PUSH_OR_FAIL(search->history, search->acquisitions,
                     (Moment){section->last, section->thread});
}

void find_gatherings(History *history, CriticalSections *sections) {
    GatheringSearch search = {.history = history};
    sections_visit(sections, BY_MUTEX, list_acquisitions, &search);
    if (!history->has_failed)
        sections_visit(sections, BY_SITE, examine, &search);
    free(search.acquisitions.items);
}
