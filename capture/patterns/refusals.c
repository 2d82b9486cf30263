/* Finds a thread that offers work to others, and is refused only because they share one CPU.
 *
 * Some queues take no item until the last one has been collected. On one CPU the woken worker has
 * not run yet, so the offer fails though others are idle, and the thread waits for results instead.
 * With a CPU for each worker it would go straight on. So those waits are dropped, which is a guess.
 */
#include "capture/patterns/sections.h"

/* Each refusal leaves the spare workers idle for a part of an item's length. Below this many for
 * each item, dropping the waits changed zstd's replays by a quarter or less. */
static const double SPARES_THAT_MATTER = 2.0 / 3;

typedef struct {
    History *history;
    const CriticalSection *
        *next_take; /* by thread; NULL if it takes nothing more from this queue */
} RefusalSearch;

typedef struct {
    const CriticalSection *first_push;
    size_t pushes, items;
    size_t spares;                     /* the workers that each refusal left idle, added up */
    uint64_t first_refusal, last_push; /* times */
} Offers;

static const CriticalSection *first_push_in(SectionRun span) {
    for (const CriticalSection *section = span.first; section < span.end; section++)
        if (!section->is_at_queue && section->signal && section->signal->type == EVENT_SIGNAL)
            return section;
    return NULL;
}

static bool is_take(const Offers *offers, const CriticalSection *section) {
    return section->is_at_queue && section->routine != offers->first_push->routine &&
           section_is_whole(section);
}

static bool is_offer(const Offers *offers, const CriticalSection *section) {
    return section->thread == offers->first_push->thread &&
           section->site == offers->first_push->site;
}

/* One sleeper is the worker that has yet to collect the last item. */
static uint32_t spare_workers(const RefusalSearch *search, uint64_t time) {
    uint32_t asleep = 0;
    FOR_EACH_THREAD (thread, search->history) {
        const CriticalSection *take = search->next_take[thread];
        asleep += take && take->first->time < time;
    }
    return asleep > 0 ? asleep - 1 : 0;
}

/* A worker's last take is the one that tells it to stop. */
static void count_take(const RefusalSearch *search, Offers *offers, const CriticalSection *take) {
    bool is_last = !search->next_take[take->thread];
    offers->items += !is_last || thread_at(search->history, take->thread)->was_cut_off;
    search->next_take[take->thread] = take;
}

static void count_offer(const RefusalSearch *search, Offers *offers, const CriticalSection *offer) {
    uint64_t time = offer->last->time;
    uint32_t spares = offer->signal ? 0 : spare_workers(search, time);
    if (offer->signal && offers->pushes++ == 0)
        offers->last_push = time;
    offers->spares += spares;
    offers->first_refusal = spares > 0 ? time : offers->first_refusal;
}

/* Returns whether there were any. A link from an event to itself is void. */
static bool drop_waits_for_results(const RefusalSearch *search, const Offers *offers) {
    bool has_dropped = false;
    for (size_t i = 0; i < search->history->links.count; i++) {
        Link *link = &search->history->links.items[i];
        Event *wait = link->wait.event;
        if (link->wait.thread != offers->first_push->thread ||
            !search->next_take[link->cause.thread] || wait->time < offers->first_refusal ||
            wait->time > offers->last_push)
            continue;
        has_dropped = true;
        if (wait->type == EVENT_WAIT_END)
            wait->flags |= FLAG_DROPPED;
        else
            link->cause = link->wait;
    }
    return has_dropped;
}

/* With more items than signals, an offer without one may well have been accepted. */
static bool refusals_matter(const Offers *offers) {
    return offers->pushes > 0 && offers->items <= offers->pushes &&
           (double)offers->spares >= SPARES_THAT_MATTER * (double)offers->pushes;
}

/* It goes backwards, so that each worker's next take is known. */
static void visit_queue(void *context, SectionRun span) {
    const RefusalSearch *search = context;
    Offers offers = {.first_push = first_push_in(span)};
    if (!offers.first_push)
        return;
    for (const CriticalSection *section = span.end; section-- > span.first;) {
        if (is_take(&offers, section))
            count_take(search, &offers, section);
        else if (is_offer(&offers, section))
            count_offer(search, &offers, section);
    }
    if (refusals_matter(&offers) && drop_waits_for_results(search, &offers))
        history_doubt(search->history,
                      (HistoryDoubt){DOUBT_REFUSALS, 1, .site = offers.first_push->site});
    for (const CriticalSection *section = span.first; section < span.end; section++)
        search->next_take[section->thread] = NULL;
}

void resolve_refusals(History *history, CriticalSections *sections) {
    RefusalSearch search = {history, calloc(history->threads.count, sizeof(CriticalSection *))};
    history->has_failed |= !search.next_take;
    if (search.next_take)
        sections_visit(sections, BY_MUTEX, visit_queue, &search);
    free(search.next_take);
}
