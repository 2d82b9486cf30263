/* Finds the threads that share out work from one queue, and divides what they did into items.
 *
 * On one CPU, whichever worker is running drains the queue, so the recorded shares mean nothing.
 * A queue is a semaphore, a channel, a mutex at one site, or a server's clients. It has a pool if
 * its takers got unequal numbers of items, and yet none of them left while there was more to take.
 */
#include "capture/patterns/passes.h"

/* What one thread did at one queue. */
typedef struct {
    uint64_t queue;
    uint32_t thread, routine;
    uint64_t takes;
    uint64_t last_take, last_but_one; /* times */
    uint64_t work_before;
    bool can_wait;
} Taker;

typedef struct {
    const Taker *first, *end;
    double doubtfulness;
} Candidate;

typedef struct {
    History *history;
    ARRAY(Taker) takers;
    ARRAY(Candidate) candidates;
    bool shares_connections; /* any thread may take any connection's next request */
} PoolSearch;

static bool is_by_client(const History *history, const Event *event) {
    (void)history;
    return is_request(event);
}

static bool are_connections_shared(History *history) {
    Moments requests = history_gather(history, is_by_client);
    size_t shared = 0;
    for (size_t i = 0; i < requests.count;) {
        Moment *first = &requests.items[i];
        size_t count = (size_t)(end_of_object(&requests, first) - first);
        size_t own = 1;
        while (own < count && first[own].thread == first->thread)
            own++;
        shared += own < count ? count : 0;
        i += count;
    }
    free(requests.items);
    return 2 * shared > requests.count;
}

static bool is_take(const PoolSearch *search, const Event *event) {
    const History *history = search->history;
    if (event->flags & FLAG_SERVES)
        return event->type == EVENT_READY || (is_request(event) && search->shares_connections);
    if (event_is(event, EVENT_TAKE))
        return !object_of_event(history, event)->is_lent;
    if (event_is(event, EVENT_RECEIVE))
        return event->flags & FLAG_AWAITS;
    if (!event_is(event, EVENT_ACQUIRE) || (event->flags & (FLAG_TAKES_NO_ITEM | FLAG_SHARED)))
        return false;
    const SyncObject *lock = object_of_event(history, event);
    return lock->user == SEVERAL_USERS && !lock->is_flag_lock && !lock->is_handed_over &&
           lock->type != OBJECT_RUNTIME_LOCK;
}

static void list_takers(PoolSearch *search, uint32_t thread) {
    History *history = search->history;
    NumberMap queues = {0};
    size_t first = search->takers.count;
    uint64_t work = 0;
    EventType last_type = EVENT_WORK;
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        bool has_waited = last_type == EVENT_WAIT_END || last_type == EVENT_TIMEOUT;
        last_type = event->type;
        work += event->work;
        if (history->has_failed || !is_take(search, event))
            continue;
        uint32_t number = number_map_add(&queues, queue_key(event));
        history->has_failed = number == NO_NUMBER;
        if (first + number == search->takers.count)
            PUSH_OR_FAIL(history, search->takers,
                         (Taker){queue_key(event), thread, thread_at(history, thread)->routine,
                                 .work_before = work});
        if (history->has_failed || !search->takers.items)
            break;
        Taker *taker = &search->takers.items[first + number];
        taker->takes++;
        taker->last_but_one = taker->last_take;
        taker->last_take = event->time;
        taker->can_wait |= has_waited || event->type != EVENT_ACQUIRE;
    }
    number_map_free(&queues);
}

/* What a run of takers comes to. */
typedef struct {
    uint64_t fewest, most, last_item, work, work_before;
    bool can_wait, was_cut_off;
} Summary;

static Summary summarise(const History *history, const Taker *first, const Taker *end) {
    Summary all = {.fewest = UINT64_MAX};
    for (const Taker *taker = first; taker < end; taker++) {
        all.fewest = taker->takes < all.fewest ? taker->takes : all.fewest;
        all.most = taker->takes > all.most ? taker->takes : all.most;
        all.last_item = taker->last_but_one > all.last_item ? taker->last_but_one : all.last_item;
        all.work += thread_at(history, taker->thread)->work;
        all.work_before += taker->work_before;
        all.can_wait |= taker->can_wait;
        all.was_cut_off |= thread_at(history, taker->thread)->was_cut_off;
    }
    return all;
}

/* A worker's last take is the one that finds nothing. Where nobody can wait, that is all that shows
 * a queue, so every worker must have one. A few of those that wait may be dismissed early. */
static void consider(PoolSearch *search, const Taker *first, const Taker *end) {
    const History *history = search->history;
    Summary all = summarise(history, first, end);
    bool is_plain = !all.can_wait;
    if (all.most < all.fewest + 2 || 2 * all.work_before > all.work ||
        (is_plain && (all.was_cut_off || history->has_commits)))
        return;
    ptrdiff_t early = 0;
    for (const Taker *taker = first; taker < end; taker++)
        early += (is_plain ? taker->last_take : thread_at(history, taker->thread)->ended_at) <
                 all.last_item;
    double doubtfulness = (double)all.work_before / (double)(all.work + 1) + (is_plain ? 0.05 : 0);
    if (early <= (is_plain ? 0 : (end - first) / 4))
        PUSH_OR_FAIL(search->history, search->candidates, (Candidate){first, end, doubtfulness});
}

/* Threads that start when the earlier ones have all ended are another pool. */
static void consider_generations(PoolSearch *search, const Taker *first, const Taker *end) {
    uint64_t ended_at = 0;
    for (const Taker *taker = first; taker < end; taker++) {
        const HistoryThread *thread = thread_at(search->history, taker->thread);
        if (taker > first && thread->spawned_at > ended_at) {
            consider(search, first, taker);
            first = taker;
        }
        ended_at = thread->ended_at > ended_at ? thread->ended_at : ended_at;
    }
    consider(search, first, end);
}

static int compare_takers(const void *left, const void *right) {
    const Taker *a = left;
    const Taker *b = right;
    return a->queue != b->queue
               ? ORDER_OF(a->queue, b->queue)
               : ORDER_OF(key_of_pair(a->routine, a->thread), key_of_pair(b->routine, b->thread));
}

/* The thread that started the workers often lends a hand. It sorts first or last. */
static void consider_queue(PoolSearch *search, const Taker *first, const Taker *end) {
    bool has_helper = end - first > 1 && first->routine != end[-1].routine &&
                      (first[1].routine == end[-1].routine || first->routine == end[-2].routine);
    size_t known = search->candidates.count;
    if (has_helper && !summarise(search->history, first, end).can_wait)
        consider(search, first, end);
    if (search->candidates.count > known)
        return;
    for (const Taker *like = first; first < end; first = like) {
        while (like < end && like->routine == first->routine)
            like++;
        consider_generations(search, first, like);
    }
}

/* The true queue is the one that a worker comes to before it has done anything. */
static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;

    return a->doubtfulness != b->doubtfulness ? ORDER_OF(a->doubtfulness, b->doubtfulness)
                                              : ORDER_OF(a->first, b->first);
}

static void form_pool(const PoolSearch *search, Candidate candidate) {
    History *history = search->history;
    for (const Taker *taker = candidate.first; taker < candidate.end; taker++)
        if (thread_shares_work(thread_at(history, taker->thread)))
            return;
    for (const Taker *taker = candidate.first; taker < candidate.end; taker++) {
        thread_at(history, taker->thread)->pool = candidate.first->thread;
        thread_at(history, taker->thread)->queue = taker->queue;
        Event *event;
        FOR_EACH_EVENT (event, history, taker->thread)
            if (is_take(search, event) && queue_key(event) == taker->queue)
                event->flags |= FLAG_BEGINS_ITEM;
    }
}

void find_pools(History *history) {
    PoolSearch search = {history, .shares_connections = are_connections_shared(history)};
    FOR_EACH_THREAD (thread, history)
        list_takers(&search, thread);
    ARRAY_SORT(search.takers, compare_takers);
    const Taker *takers = search.takers.items;
    for (size_t first = 0, end = 0; first < search.takers.count; first = end) {
        while (end < search.takers.count && takers[end].queue == takers[first].queue)
            end++;
        consider_queue(&search, takers + first, takers + end);
    }
    ARRAY_SORT(search.candidates, compare_candidates);
    for (size_t i = 0; i < search.candidates.count; i++)
        form_pool(&search, search.candidates.items[i]);
    free(search.takers.items);
    free(search.candidates.items);
}
