/* Finds like threads whose work one CPU has shared out unevenly, in each round or in all.
 *
 * Work that is taken by an atomic counter leaves no events. On one CPU, the first thread to run in
 * a short round does all of it, but on many they would share it. The sign is that the heavy thread
 * changes from round to round, and is ahead by no more than a time slice or two. */
#include <math.h>

#include "capture/patterns/passes.h"

enum { FEWEST_THREADS = 3, FEWEST_ROUNDS = 2, LONGEST_LEAD_NS = 8000000 };

/* One thread's part in one round: the work of the events from `first` up to `last`. */
typedef struct {
    Event *first, *last;
    uint64_t work;
    uint32_t round, place;
} Share;

typedef ARRAY(Share) Shares;

typedef struct {
    uint32_t thread, routine;
} CrewMember;

typedef struct {
    History *history;
    const CrewMember *members;
    uint32_t count;
    Shares shares;
} Crew;

static const HistoryThread *member_at(const Crew *crew, uint32_t place) {
    return thread_at(crew->history, crew->members[place].thread);
}

static void add_share(Crew *crew, Share share) {
    for (const Event *event = share.first; event <= share.last; event++)
        share.work += event->work;
    PUSH_OR_FAIL(crew->history, crew->shares, share);
}

static bool is_beat(const Event *event, uint64_t beat) {
    return (event->type == EVENT_BARRIER ||
            (event->type == EVENT_ACQUIRE && !(event->flags & FLAG_RETAKEN))) &&
           queue_key(event) == beat;
}

/* Returns how many rounds the beat divides the thread into. */
static uint32_t divide(Crew *crew, uint32_t place, uint64_t beat) {
    const HistoryThread *thread = member_at(crew, place);
    uint32_t rounds = 0;
    Event *first = thread->events.items;
    for (Event *event = first; event < thread->events.items + thread->events.count; event++) {
        if (is_beat(event, beat)) {
            add_share(crew, (Share){first, event, .round = rounds++, place});
            first = event + 1;
        }
    }
    return rounds;
}

/* A round ends at a barrier, or at the lock that follows a thread's longest work, if all come there
 * equally often and wait for something as often. */
static bool divide_at_beats(Crew *crew) {
    const HistoryThread *leader = member_at(crew, 0);
    const Event *beat = NULL;
    uint32_t waits = 0;
    for (const Event *event = leader->events.items;
         event < leader->events.items + leader->events.count; event++) {
        waits += history_waits_at(crew->history, event);
        if (is_beat(event, queue_key(event)) && (!beat || event->work > beat->work))
            beat = event;
    }
    uint32_t rounds = beat ? divide(crew, 0, queue_key(beat)) : 0;
    bool is_regular = rounds >= FEWEST_ROUNDS && 4 * waits >= rounds;
    for (uint32_t place = 1; is_regular && place < crew->count; place++)
        is_regular = divide(crew, place, queue_key(beat)) == rounds;
    return is_regular;
}

/* Or each round has threads of its own, which start when the last one's have been joined. */
static bool divide_by_generations(Crew *crew) {
    crew->shares.count = 0;
    uint32_t round = 0;
    uint32_t generation = 0;
    for (uint32_t place = 0; place < crew->count; place++) {
        const HistoryThread *thread = member_at(crew, place);
        round += place > 0 && thread->generation != generation;
        generation = thread->generation;
        add_share(crew,
                  (Share){thread->events.items, &thread->events.items[thread->events.count - 1],
                          .round = round, place});
    }
    return round + 1 >= FEWEST_ROUNDS && crew->count >= FEWEST_THREADS * (round + 1);
}

static int compare_shares(const void *left, const void *right) {
    return ORDER_OF(((const Share *)left)->round, ((const Share *)right)->round);
}

static void set_work(const Share *share, double work) {
    double scale = fmin(work / fmax((double)share->work, 1), 1);
    for (Event *event = share->first; event <= share->last; event++)
        event->work = (uint32_t)(scale * event->work);
    share->last->work =
        (uint32_t)fmin(share->last->work + fmax(work - (double)share->work, 0), UINT32_MAX);
}

/* Summed over the rounds: the mean share, and the heaviest's lead over it. */
typedef struct {
    double means, leads;
} Imbalance;

static Imbalance weigh_rounds(const Crew *crew, bool evens_out) {
    Imbalance balance = {0};
    const Share *shares = crew->shares.items;
    for (size_t first = 0, end = 0; first < crew->shares.count; first = end) {
        double sum = 0;
        double most = 0;
        for (; end < crew->shares.count && shares[end].round == shares[first].round; end++) {
            sum += (double)shares[end].work;
            most = fmax(most, (double)shares[end].work);
        }
        double mean = sum / (double)(end - first);
        bool is_short = (most - mean) * crew->history->unit_ns <= LONGEST_LEAD_NS;
        balance = (Imbalance){balance.means + mean, balance.leads + (is_short ? most - mean : 0)};
        for (size_t i = first; evens_out && is_short && i < end; i++)
            set_work(&shares[i], mean);
    }
    return balance;
}

static bool may_hold_up(const History *history, const Event *event) {
    if (event_is(event, EVENT_UNSEEN_WAIT))
        return !object_of_event(history, event)->is_priced;
    return history_waits_at(history, event) || event_blocks(event) ||
           event_is(event, EVENT_WAIT_END);
}

/* It waited for nothing but locks, and a barrier at its start. */
static bool runs_freely(const History *history, const HistoryThread *thread) {
    uint64_t work = 0;
    for (size_t i = 0; i < thread->events.count; i++) {
        const Event *event = &thread->events.items[i];
        work += event->work;
        bool is_start = event->type == EVENT_BARRIER && work < thread->work / 50;
        if (!is_start && may_hold_up(history, event))
            return false;
    }
    return !thread->was_cut_off;
}

/* Returns its work outside holds, as that was. */
static double scale_free_work(const HistoryThread *thread, double scale) {
    double work = 0;
    int depth = 0;
    for (size_t i = 0; i < thread->events.count; i++) {
        Event *event = &thread->events.items[i];
        if (depth <= 0) {
            work += event->work;
            event->work = (uint32_t)fmin(scale * event->work, UINT32_MAX);
        }
        depth += event_is(event, EVENT_ACQUIRE) - event_is(event, EVENT_RELEASE);
    }
    return work;
}

typedef struct {
    double least, most;
} Extent;

static void widen(Extent *extent, double value) {
    *extent = (Extent){fmin(extent->least, value), fmax(extent->most, value)};
}

/* Of threads that share a CPU for many time slices, one with more of its own to do goes on after
 * the others. So if they end at once, with unequal work, they took that from one store. */
static bool share_out_one_store(const Crew *crew) {
    Extent starts = {INFINITY, 0};
    Extent ends = starts;
    Extent works = starts;
    double total = 0;
    for (uint32_t place = 0; place < crew->count; place++) {
        const HistoryThread *thread = member_at(crew, place);
        if (!runs_freely(crew->history, thread))
            return false;
        double work = scale_free_work(thread, 1);
        widen(&starts, (double)thread->spawned_at);
        widen(&ends, (double)thread->ended_at);
        widen(&works, work);
        total += work;
    }
    double mean = total / crew->count;
    if (mean * crew->history->unit_ns < LONGEST_LEAD_NS || ends.least - starts.most < total / 2 ||
        2 * (ends.most - ends.least) > works.most - works.least || works.least < mean / 20)
        return false;
    for (uint32_t place = 0; place < crew->count; place++)
        scale_free_work(member_at(crew, place), mean / scale_free_work(member_at(crew, place), 1));
    return true;
}

/* A lead that one thread keeps through all the rounds is its own. */
static void examine(Crew *crew) {
    bool has_beats = divide_at_beats(crew);
    if (!has_beats && !divide_by_generations(crew))
        return;
    ARRAY_SORT(crew->shares, compare_shares);
    Imbalance balance = weigh_rounds(crew, false);
    double heaviest = balance.means;
    for (uint32_t place = 0; has_beats && place < crew->count; place++)
        heaviest = fmax(heaviest, (double)member_at(crew, place)->work);
    double by_chance = balance.means + balance.leads - heaviest;
    if (by_chance > heaviest / 2 && by_chance > history_least_time(crew->history) / 5)
        history_doubt(
            crew->history,
            (HistoryDoubt){DOUBT_UNEVEN_ROUNDS,
                           .size = share_of_work(crew->history, weigh_rounds(crew, true).leads)});
}

static int compare_members(const void *left, const void *right) {
    const CrewMember *a = left;
    const CrewMember *b = right;
    return ORDER_OF(key_of_pair(a->routine, a->thread), key_of_pair(b->routine, b->thread));
}

/* Threads that one thread starts with no join in between are a generation. */
static void number_generations(History *history) {
    uint32_t generation = 0;
    FOR_EACH_THREAD (thread, history) {
        generation++;
        const Event *event;
        FOR_EACH_EVENT (event, history, thread) {
            generation += event_is(event, EVENT_JOIN);
            if (event_is(event, EVENT_SPAWN))
                thread_at(history, event->object)->generation = generation;
        }
    }
}

void even_out_rounds(History *history) {
    number_generations(history);
    ARRAY(CrewMember) members = {0};
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        if (own->routine && !own->pool && !own->has_items && own->events.count > 0)
            PUSH_OR_FAIL(history, members, (CrewMember){thread, own->routine});
    }
    ARRAY_SORT(members, compare_members);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && members.items[end].routine == members.items[first].routine)
            end++;
        Crew crew = {history, members.items + first, .count = (uint32_t)(end - first)};
        if (crew.count >= FEWEST_THREADS && !share_out_one_store(&crew))
            examine(&crew);
        free(crew.shares.items);
    }
    free(members.items);
}
