/* Measures how much like threads wait for each other on conditions, where no queue, barrier or lock
 * explains it. They may then depend on each other in many places where the recording happened to
 * need no wait, as the rows of a video encoder's frames do; or the waits may be a hidden lock's. */
#include "capture/sync/sections.h"

/* A pipeline's stage has two neighbours. */
enum { MOST_NEIGHBOURS = 2 };

typedef struct {
    uint32_t wakers[MOST_NEIGHBOURS + 1];
    uint64_t waited;
    uint32_t site;
} Waiter;

static void note_waker(Waiter *waiter, uint32_t waker) {
    for (size_t i = 0; i < COUNT_OF(waiter->wakers); i++) {
        if (waiter->wakers[i] == waker || !waiter->wakers[i]) {
            waiter->wakers[i] = waker;
            return;
        }
    }
}

static bool is_unexplained(const History *history, const Section *section) {
    const HistoryThread *thread = thread_at(history, section->thread);
    return section->condition && section_is_whole(section) && !section->is_at_barrier &&
           thread->is_busy &&
           !(section->is_fed && thread->pool && thread->queue == queue_key(section->last));
}

static void add_wait(const History *history, const Section *section, const NumberMap *places,
                     Waiter *waiter) {
    const Event *wake = section->last - 1;
    Moment cause = event_is(wake, EVENT_WAIT_END) ? cause_of_wake(history, wake) : (Moment){0};
    if (!cause.event || (cause.event->flags & FLAG_DROPPED) ||
        number_map_find(places, key_of_pair(section->site, cause.thread)) == NO_NUMBER)
        return;
    note_waker(waiter, cause.thread);
    waiter->waited += section->last->time - section->first->time;
    waiter->site = section->site;
}

static void add_up(History *history, const Waiter *waiters) {
    double lives = 0;
    double waited = 0;
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        lives += own->is_busy ? (double)thread_lifetime(own) : 0;
        if (!waiters[thread].wakers[MOST_NEIGHBOURS])
            continue;
        waited += (double)waiters[thread].waited;
        history->peer_wait_site = waiters[thread].site;
    }
    history->peer_wait_share = waited > 0 ? waited / lives : 0;
}

/* Threads are peers at a site if both have waited there. */
void measure_peer_waits(History *history, Sections *sections) {
    NumberMap places = {0};
    Waiter *waiters = calloc(history->threads.count, sizeof *waiters);
    history->has_failed |= !waiters;
    for (size_t i = 0; i < sections->count; i++) {
        const Section *section = &sections->items[i];
        if (is_unexplained(history, section))
            history->has_failed |=
                number_map_add(&places, key_of_pair(section->site, section->thread)) == NO_NUMBER;
    }
    for (size_t i = 0; waiters && i < sections->count; i++)
        if (is_unexplained(history, &sections->items[i]))
            add_wait(history, &sections->items[i], &places, &waiters[sections->items[i].thread]);
    if (waiters)
        add_up(history, waiters);
    free(waiters);
    number_map_free(&places);
}
