/* Measures how much like threads wait for each other on conditions, or on semaphores or channels of
 * their own, where no queue, barrier or lock explains it. They may then depend on each other in
 * many places where the recording happened to need no wait, as the rows of a video encoder's frames
 * do; or the waits may be a hidden lock's, as PostgreSQL's are. */
#include "capture/patterns/sections.h"

/* A pipeline's stage has two neighbours. */
enum { MOST_NEIGHBOURS = 2 };

/* Semaphores that take more of the threads' lives than this are how they wait for a hidden lock. */
static const double SHARE_OF_A_HIDDEN_LOCK = 0.1;

typedef struct {
    uint32_t wakers[MOST_NEIGHBOURS + 1];
    uint64_t waited;
    uint32_t site;
} PeerWaiter;

static void note_waker(PeerWaiter *waiter, uint32_t waker) {
    for (size_t i = 0; i < COUNT_OF(waiter->wakers); i++) {
        if (waiter->wakers[i] == waker || !waiter->wakers[i]) {
            waiter->wakers[i] = waker;
            return;
        }
    }
}

static bool is_unexplained(const History *history, const CriticalSection *section) {
    const HistoryThread *thread = thread_at(history, section->thread);
    return section->condition && section_is_whole(section) && !section->is_at_barrier &&
           thread->is_busy &&
           !(section->is_fed && thread->pool && thread->queue == queue_key(section->last));
}

static void add_wait(const History *history, const CriticalSection *section,
                     const NumberMap *places, PeerWaiter *waiter) {
    const Event *wake = section->last - 1;
    Moment cause = event_is(wake, EVENT_WAIT_END) ? cause_of_wake(history, wake) : (Moment){0};
    if (!cause.event || (cause.event->flags & FLAG_DROPPED) ||
        number_map_find(places, key_of_pair(section->site, cause.thread)) == NO_NUMBER)
        return;
    note_waker(waiter, cause.thread);
    waiter->waited += section->last->time - section->first->time;
    waiter->site = section->site;
}

static bool is_take_or_post(const History *history, const Event *event) {
    return (event->type == EVENT_TAKE || event->type == EVENT_POST) &&
           !object_of_event(history, event)->is_lent && !(event->flags & FLAG_BEGINS_ITEM);
}

/* The one thread that takes from a semaphore, or else 0. */
static uint32_t owner_of(const Moment *first, const Moment *end) {
    uint32_t owner = 0;
    for (const Moment *use = first; use < end; use++) {
        if (use->event->type == EVENT_TAKE && owner && owner != use->thread)
            return 0;
        owner = use->event->type == EVENT_TAKE ? use->thread : owner;
    }
    return owner;
}

static void add_takes(const History *history, const Moment *first, const Moment *end,
                      PeerWaiter *waiters) {
    uint32_t owner = owner_of(first, end);
    const HistoryThread *own = thread_at(history, owner);
    for (const Moment *use = first + 1; own->is_busy && use < end; use++) {
        const Event *take = use->event;
        const HistoryThread *waker = thread_at(history, use[-1].thread);
        if (take->type != EVENT_TAKE || take == own->events.items || waker == own ||
            !waker->is_busy || waker->routine != own->routine)
            continue;
        note_waker(&waiters[owner], use[-1].thread);
        uint64_t passed = take->time - take[-1].time;
        waiters[owner].waited += passed > take->work ? passed - take->work : 0;
    }
}

/* Who waited for whom behind a hidden lock is an accident. */
static void drop_takes(const History *history, const Moment *first, const Moment *end,
                       PeerWaiter *waiters) {
    (void)history;
    bool waits_for_peers = waiters[owner_of(first, end)].wakers[MOST_NEIGHBOURS];
    for (const Moment *use = first; waits_for_peers && use < end; use++)
        use->event->flags |= FLAG_DROPPED;
}

/* The blocking that this receive ended, in microseconds. */
static uint32_t blocking_before(const HistoryThread *own, const Event *receive) {
    for (const Event *event = receive; event-- > own->events.items && event->type != EVENT_BYTES;)
        if (event->type == EVENT_BLOCKED)
            return event->detail;
    return 0;
}

static void add_receives(const History *history, PeerWaiter *waiters) {
    for (size_t i = 0; i < history->links.count; i++) {
        const Link *link = &history->links.items[i];
        const HistoryThread *own = thread_at(history, link->wait.thread);
        const HistoryThread *waker = thread_at(history, link->cause.thread);
        if (link->wait.event->type != EVENT_RECEIVE || own->pool || !own->is_busy ||
            !waker->is_busy || waker->routine != own->routine ||
            (i > 0 && link[-1].wait.event == link->wait.event))
            continue;
        note_waker(&waiters[link->wait.thread], link->cause.thread);
        waiters[link->wait.thread].waited +=
            (uint64_t)(1e3 * blocking_before(own, link->wait.event) / history->unit_ns);
    }
}

typedef void Visitor(const History *, const Moment *first, const Moment *end, PeerWaiter *);

static void visit_semaphores(History *history, Visitor *visit, PeerWaiter *waiters) {
    Moments uses = history_gather(history, is_take_or_post);
    for (size_t i = 0; i < uses.count;) {
        Moment *end = end_of_object(&uses, &uses.items[i]);
        visit(history, &uses.items[i], end, waiters);
        i = (size_t)(end - uses.items);
    }
    free(uses.items);
}

static HistoryDoubt add_up(const History *history, const PeerWaiter *waiters) {
    HistoryDoubt doubt = {DOUBT_PEER_WAITS, .size = 0};
    double lives = 0;
    double waited = 0;
    uint32_t peers = 0;
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        lives += own->is_busy ? (double)thread_lifetime(own) : 0;
        if (!waiters[thread].wakers[MOST_NEIGHBOURS])
            continue;
        peers++;
        waited += (double)waiters[thread].waited;
        doubt.site = waiters[thread].site;
    }
    doubt.size = peers > 1 && waited > 0 ? waited / lives : 0;
    return doubt;
}

/* Threads are peers at a site if both have waited there. */
void measure_peer_waits(History *history, CriticalSections *sections) {
    NumberMap places = {0};
    PeerWaiter *waiters = calloc(history->threads.count, sizeof *waiters);
    history->has_failed |= !waiters;
    for (size_t i = 0; i < sections->count; i++) {
        const CriticalSection *section = &sections->items[i];
        if (is_unexplained(history, section))
            history->has_failed |=
                number_map_add(&places, key_of_pair(section->site, section->thread)) == NO_NUMBER;
    }
    for (size_t i = 0; waiters && i < sections->count; i++)
        if (is_unexplained(history, &sections->items[i]))
            add_wait(history, &sections->items[i], &places, &waiters[sections->items[i].thread]);
    if (waiters) {
        visit_semaphores(history, add_takes, waiters);
        add_receives(history, waiters);
        HistoryDoubt doubt = add_up(history, waiters);
        history_doubt(history, doubt);
        if (doubt.size > SHARE_OF_A_HIDDEN_LOCK)
            visit_semaphores(history, drop_takes, waiters);
    }
    free(waiters);
    number_map_free(&places);
}
