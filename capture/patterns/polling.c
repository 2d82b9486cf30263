/* Finds the threads that look again and again for something that other threads bring about. What
 * they wait for leaves no event, so that is a doubt. */
#include <math.h>

#include "capture/patterns/passes.h"

enum { FEWEST_LOOKS = 3, FEWEST_DISPATCHES = 16, FEWEST_WORKERS = 3 };

/* Sleeps with hardly any work between them. */
typedef struct {
    Event *first;
    uint32_t sleeps;
    double ns, work_ns; /* asleep in all; at work since the last sleep */
    double last_ns;
} PollingSpell;

static bool gives_work(const Event *event) {
    return event_is(event, EVENT_SPAWN) || event_is(event, EVENT_POST) ||
           (event->flags & FLAG_CAUSES);
}

/* The event after which the thread neither gives work nor does much; NULL if it never does. */
static const Event *last_of_weight(const History *history, uint32_t thread, double least_ns) {
    const HistoryThread *own = thread_at(history, thread);
    double work_ns = 0;
    for (size_t i = own->events.count; i-- > 0;) {
        work_ns += own->events.items[i].work * history->unit_ns;
        if (gives_work(&own->events.items[i]) || work_ns > least_ns / 20)
            return &own->events.items[i];
    }
    return NULL;
}

/* Returns the time in its spells, and may drop them. One counts if the thread then goes on. */
static double visit_spells(const History *history, uint32_t thread, double least_ns, bool drops) {
    const Event *last = last_of_weight(history, thread, least_ns);
    double polling_ns = 0;
    PollingSpell spell = {0};
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        spell.work_ns += event->work * history->unit_ns;
        bool is_over = gives_work(event) || spell.work_ns > fmax(spell.last_ns / 10, 1e5);
        if (is_over && spell.sleeps >= FEWEST_LOOKS && last && event <= last) {
            polling_ns += spell.ns;
            for (Event *sleep = spell.first; drops && sleep < event; sleep++)
                sleep->flags |= is_timer(sleep) ? FLAG_DROPPED : 0;
        }
        spell = is_over ? (PollingSpell){0} : spell;
        if (is_timer(event))
            spell = (PollingSpell){spell.first ? spell.first : event, spell.sleeps + 1,
                                   spell.ns + 1e3 * event->detail, .last_ns = 1e3 * event->detail};
    }
    return polling_ns;
}

/* It polls several busy threads' channels, and hands out work as their answers come. */
static bool is_dispatcher(History *history, uint32_t thread) {
    NumberMap workers = {0};
    uint32_t dispatches = 0;
    bool has_polled = false;
    uint32_t last_worker = 0;
    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        size_t count;
        const Link *link = history_links_to(history, event, &count);
        has_polled |= event->type == EVENT_READY;
        if (has_polled && count > 0 && event->type == EVENT_RECEIVE)
            last_worker = link->cause.thread;
        link = history_links_from(history, event, &count);
        if (count == 0 || link->wait.thread != last_worker ||
            !thread_at(history, last_worker)->is_busy)
            continue;
        history->has_failed |= number_map_add(&workers, last_worker) == NO_NUMBER;
        dispatches++;
        last_worker = 0;
    }
    bool has_many = workers.keys.count >= FEWEST_WORKERS && dispatches >= FEWEST_DISPATCHES;
    number_map_free(&workers);
    return has_many;
}

/* Sleeps that left the CPU idle were not for other threads. */
void resolve_polling(History *history) {
    bool kept_cpu_busy = mostly_had_work(history);
    double least_ns = history_least_time(history) * history->unit_ns;
    double polling_ns = 0;
    uint32_t dispatchers = 0;
    FOR_EACH_THREAD (thread, history) {
        dispatchers += is_dispatcher(history, thread);
        if (kept_cpu_busy && visit_spells(history, thread, least_ns, false) > least_ns / 5)
            polling_ns = fmax(polling_ns, visit_spells(history, thread, least_ns, true));
    }
    history_doubt(history,
                  (HistoryDoubt){DOUBT_POLLING,
                                 .size = share_of_run(history, polling_ns / history->unit_ns)});
    /* If many threads do this, they are peers that wake each other, and none is a dispatcher. */
    if (dispatchers > 0 && dispatchers < FEWEST_WORKERS)
        history_doubt(history, (HistoryDoubt){DOUBT_DISPATCHER, .size = 1});
}
