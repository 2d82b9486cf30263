/* Drops the blocking that only fills time: a server's waits for its clients, and the sleeps of
 * threads that tick for as long as others work. */
#include <math.h>

#include "capture/patterns/passes.h"

enum { FEWEST_REQUESTS = 10, FEWEST_TICKS = 3, MOST_WAKES_BY_HOUSEKEEPER = 2 };

/* The usual thread is the one that a random piece of the work belongs to. The heaviest is left out
 * of that, unless it does nearly everything, so that serial work does not make workers seem idle.
 */
void find_busy_threads(History *history) {
    double squares = 0;
    double most = 0;
    FOR_EACH_THREAD (thread, history) {
        double work = (double)thread_at(history, thread)->work;
        squares += work * work;
        most = fmax(most, work);
    }
    double rest = (double)history->work - most;
    double usual = rest > most / 10 ? (squares - most * most) / rest : most;
    FOR_EACH_THREAD (thread, history) {
        HistoryThread *own = thread_at(history, thread);
        own->is_busy = thread_shares_work(own) || (double)own->work >= usual / 4;
    }
}

static bool is_hand_over(const Event *event) {
    return (event->flags & FLAG_AWAITS) || event_is(event, EVENT_TAKE);
}

/* Such a thread has no clients, and requests seldom come its way: it only keeps house. */
static bool is_beside_requests(const History *history, uint32_t thread, size_t requests) {
    size_t hand_overs = 0;
    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->flags & (FLAG_SERVES | FLAG_ANSWERS))
            return false;
        hand_overs += is_hand_over(event);
    }
    return !thread_at(history, thread)->pool && 4 * hand_overs * history->threads.count < requests;
}

static void drop_sleeps(History *history, uint32_t thread) {
    Event *event;
    FOR_EACH_EVENT (event, history, thread)
        if (event_blocks(event) && !(event->flags & FLAG_ON_DISK))
            event->flags |= FLAG_DROPPED;
}

/* Between an answer and the next request, only the disk is worth waiting for. */
static void saturate(History *history, uint32_t thread, bool marks_requests) {
    bool has_request = false;
    Event *waiting = NULL; /* the last blocking in a poll or a receive */
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event_blocks(event) && !has_request && !(event->flags & FLAG_ON_DISK))
            event->flags |= FLAG_DROPPED;
        if (is_request(event) && waiting)
            waiting->flags |= FLAG_DROPPED;
        if (event->type == EVENT_BLOCKED || event->type == EVENT_RECEIVE)
            waiting =
                event->type == EVENT_BLOCKED && !(event->flags & (FLAG_ON_DISK | FLAG_ON_TIMER))
                    ? event
                    : NULL;
        bool is_closed = event->type == EVENT_BYTES && event->detail == 0;
        has_request = is_request(event) || is_hand_over(event) ||
                      (has_request && !is_closed && !(event->flags & FLAG_ANSWERS));
        if ((event->flags & FLAG_ANSWERS) && marks_requests)
            event->type = EVENT_COMMIT;
    }
}

void resolve_server(History *history) {
    size_t requests = 0;
    size_t answers = 0;
    FOR_EACH_THREAD (thread, history) {
        const Event *event;
        FOR_EACH_EVENT (event, history, thread) {
            requests += is_request(event);
            answers += (event->flags & FLAG_ANSWERS) != 0;
        }
    }
    history->is_server = requests >= FEWEST_REQUESTS && 2 * requests > answers;
    for (uint32_t thread = 1; history->is_server && thread < history->threads.count; thread++)
        if (is_beside_requests(history, thread, requests))
            drop_sleeps(history, thread);
        else
            saturate(history, thread, !history->has_commits && answers >= FEWEST_REQUESTS);
}

/* A thread's last sleeps, with hardly any work between them. */
typedef struct {
    Event *first, *last;
    uint32_t count;
    double longest, ended_at;
} LastSpell;

static LastSpell last_spell(const History *history, const HistoryThread *thread) {
    LastSpell spell = {0};
    double work = 0;
    for (size_t i = thread->events.count; i-- > 0;) {
        Event *event = &thread->events.items[i];
        double length = is_timer(event) ? 1e3 * event->detail / history->unit_ns : 0;
        if (spell.last && (event_is(event, EVENT_SPAWN) || (length > 0 && work > length / 10)))
            break;
        if (length > 0 && !spell.last) {
            spell.last = event;
            spell.ended_at = (double)(i + 1 < thread->events.count ? event[1].time : event->time);
        }
        if (length > 0) {
            spell.first = event;
            spell.count++;
            spell.longest = fmax(spell.longest, length);
            work = 0;
        }
        work += event->work;
    }
    return spell;
}

/* It ticked until it saw that the work was done; or it slept, and then told the workers to stop. */
static bool ends_with_work(LastSpell spell, double work_began, double work_ended) {
    double after = spell.ended_at - work_ended;
    return after > 0 ? spell.count >= FEWEST_TICKS && after <= 2 * spell.longest
                     : -after <= 0.02 * (work_ended - work_began);
}

typedef struct {
    uint32_t *feeds;           /* by thread: how often it gives work to a busy one */
    double began_at, ended_at; /* the work of the busy threads that others started */
} Workers;

/* Whatever it does after its last tick follows the work that it was watching. */
static void await_workers(History *history, Moment after_ticks) {
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *worker = thread_at(history, thread);
        if (worker->is_busy && worker->is_spawned && !worker->was_cut_off &&
            worker->events.count > 0)
            history_link(history, (Moment){&worker->events.items[worker->events.count - 1], thread},
                         after_ticks);
    }
}

static void drop_housekeeping(History *history, uint32_t thread, const Workers *workers) {
    const HistoryThread *own = thread_at(history, thread);
    if (workers->feeds[thread] > MOST_WAKES_BY_HOUSEKEEPER || (own->is_busy && own->is_spawned))
        return;
    LastSpell spell = last_spell(history, own);
    bool is_needless = own->was_cut_off && !own->is_busy;
    bool is_filler = spell.last && !own->was_cut_off && workers->ended_at > 0 &&
                     ends_with_work(spell, workers->began_at, workers->ended_at);
    Event *event;
    FOR_EACH_EVENT (event, history, thread)
        if (is_needless ? event_blocks(event)
                        : is_filler && is_timer(event) && event >= spell.first)
            event->flags |= FLAG_DROPPED;
    if (is_filler && spell.ended_at <= workers->ended_at)
        history->fixed_time = fmax(history->fixed_time, spell.ended_at - workers->began_at);
    if (is_filler && own->work > history->work / 100 &&
        spell.last + 1 < own->events.items + own->events.count)
        await_workers(history, (Moment){spell.last + 1, thread});
}

static void survey_workers(const History *history, Workers *workers) {
    for (size_t i = 0; i < history->links.count; i++) {
        const Link *link = &history->links.items[i];
        bool is_live = !((link->cause.event->flags | link->wait.event->flags) & FLAG_DROPPED);
        workers->feeds[link->cause.thread] +=
            is_live && (i == 0 || link->cause.event != link[-1].cause.event) &&
            thread_at(history, link->wait.thread)->is_busy;
    }
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        const Event *event;
        FOR_EACH_EVENT (event, history, thread)
            workers->feeds[thread] += event_is(event, EVENT_POST);
        if (own->is_busy && own->is_spawned) {
            workers->began_at = fmin(workers->began_at, (double)own->spawned_at);
            workers->ended_at = fmax(workers->ended_at, (double)own->ended_at);
        }
    }
}

/* Threads also talk through stdio, named sockets and more, where the sender is not seen. If they
 * kept a CPU busy, then a wait with no known cause was probably for one of them. */
static void doubt_unexplained_blocking(History *history) {
    if (history->threads.count <= 2 || !mostly_had_work(history))
        return;
    FOR_EACH_THREAD (thread, history) {
        Event *event;
        FOR_EACH_EVENT (event, history, thread)
            if (event->type == EVENT_BLOCKED && !event->flags)
                event->type = EVENT_UNSEEN_WAIT;
    }
}

static bool is_write_to_disk(const History *history, const Event *event) {
    (void)history;
    return event_is(event, EVENT_BLOCKED) &&
           (event->flags & (FLAG_ON_DISK | FLAG_READS_DISK)) == FLAG_ON_DISK;
}

static int compare_lengths(const void *left, const void *right) {
    return ORDER_OF(((const Moment *)left)->event->detail, ((const Moment *)right)->event->detail);
}

/* A file system's journal waits for every thread that is changing it, even one that has lost the
 * CPU. So a write that took far longer than most, on a busy CPU, was not slow because of the disk.
 */
static void doubt_slow_writes(History *history) {
    enum { FAR_LONGER = 8 };
    Moments writes = history_gather(history, is_write_to_disk);
    ARRAY_SORT(writes, compare_lengths);
    for (size_t i = writes.count / 2 + 1; i < writes.count; i++) {
        Event *write = writes.items[i].event;
        if ((write->flags & FLAG_CROWDED) &&
            write->detail / FAR_LONGER > writes.items[writes.count / 2].event->detail)
            *write = (Event){write->work, .detail = write->detail, EVENT_UNSEEN_WAIT,
                             .time = write->time};
    }
    free(writes.items);
}

void resolve_idling(History *history) {
    resolve_server(history);
    Workers workers = {ARENA_NEW(&history->arena, uint32_t, history->threads.count),
                       .began_at = INFINITY};
    history->has_failed |= !workers.feeds;
    if (!workers.feeds)
        return;
    survey_workers(history, &workers);
    FOR_EACH_THREAD (thread, history)
        drop_housekeeping(history, thread, &workers);
    doubt_unexplained_blocking(history);
    doubt_slow_writes(history);
}
