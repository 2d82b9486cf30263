/* Spreads the samples' routines and flows over all of their threads' work.
 *
 * A thread is cut into legs wherever it meets another. A leg that was sampled goes by its own
 * samples. Any other is taken to be like a sampled one that began and ended in the same way. */
#include "capture/history/links.h"
#include "capture/samples/profile.h"
#include "sim/flow.h"

/* A shorter leg goes with the one before it. */
static const double SHORTEST_LEG_NS = 20e3, SHORTEST_EXIT_NS = 1e6;

typedef struct {
    uint32_t thread;
    uint64_t sort;
    uint64_t at_work, work;
    const PlacedSample *first, *end;
} Leg;

/* The samples of one sort of leg, as a ring. */
typedef struct {
    const PlacedSample *last, *next_lent;
} Lender;

typedef struct {
    Profile *profile;
    NumberMap sorts;
    ARRAY(Lender) lenders;
    const PlacedSample **rings; /* by sample: the next of its sort */
} Spreader;

static bool meets_others(const History *history, const Event *event) {
    return (event->flags & FLAG_CAUSES) || history_waits_at(history, event) ||
           event->type == EVENT_SPAWN || event->type == EVENT_BROADCAST ||
           event->type == EVENT_WAIT_END || event->type == EVENT_POST;
}

static uint64_t sort_of_edge(const History *history, const Event *event) {
    bool is_of_team =
        event->type == EVENT_BROADCAST && object_of_event(history, event)->type == OBJECT_SPIN_WORD;
    return key_of_pair(event->type + 1U, is_of_team ? event->object : 0);
}

static void visit_legs(Spreader *spreader, void (*visit)(Spreader *, const Leg *)) {
    History *history = spreader->profile->history;
    const PlacedSample *next = spreader->profile->samples.items;
    const PlacedSample *end = next ? next + spreader->profile->samples.count : NULL;
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        while (next < end && next->thread < thread)
            next++;
        Leg leg = {thread, own->routine, .first = next};
        for (size_t i = 0; i < own->events.count && !history->has_failed; i++) {
            const Event *event = &own->events.items[i];
            bool is_last = i + 1 == own->events.count;
            leg.work += event->work;
            if (!is_last && !meets_others(history, event))
                continue;
            while (next < end && next->thread == thread && (is_last || next->next_event <= i))
                next++;
            leg.end = next;
            leg.work -= is_last && own->exit_work < leg.work ? own->exit_work : 0;
            leg.sort = scramble(leg.sort) + sort_of_edge(history, event);
            visit(spreader, &leg);
            leg = (Leg){thread, scramble(own->routine) + sort_of_edge(history, event),
                        leg.at_work + leg.work, .first = next};
        }
    }
}

static void lend_samples(Spreader *spreader, const Leg *leg) {
    History *history = spreader->profile->history;
    for (const PlacedSample *sample = leg->first; sample < leg->end; sample++) {
        uint32_t number = number_map_add(&spreader->sorts, leg->sort);
        history->has_failed |= number == NO_NUMBER;
        if (number == spreader->lenders.count)
            PUSH_OR_FAIL(history, spreader->lenders, (Lender){sample, sample});
        if (history->has_failed)
            return;
        Lender *lender = &spreader->lenders.items[number];
        spreader->rings[lender->last - spreader->profile->samples.items] = sample;
        spreader->rings[sample - spreader->profile->samples.items] = lender->next_lent;
        lender->last = sample;
    }
}

static void add_stretch(History *history, uint32_t thread, Stretch stretch) {
    HistoryThread *own = thread_at(history, thread);
    Stretch last =
        own->stretches.count > 0 ? own->stretches.items[own->stretches.count - 1] : (Stretch){0};
    if (last.routine != stretch.routine || last.flow != stretch.flow)
        PUSH_OR_FAIL(history, own->stretches, stretch);
}

static void describe_leg(Spreader *spreader, const Leg *leg) {
    History *history = spreader->profile->history;
    for (const PlacedSample *sample = leg->first; sample < leg->end; sample++) {
        uint64_t offset =
            leg->work * (uint64_t)(sample - leg->first) / (uint64_t)(leg->end - leg->first);
        add_stretch(history, leg->thread,
                    (Stretch){leg->at_work + offset, sample->routine, sample->flow});
    }
    if (leg->first < leg->end || (double)leg->work * history->unit_ns < SHORTEST_LEG_NS)
        return;
    uint32_t number = number_map_find(&spreader->sorts, leg->sort);
    Stretch stretch = {.at_work = leg->at_work};
    if (number < spreader->lenders.count) {
        const PlacedSample **lent = &spreader->lenders.items[number].next_lent;
        stretch = (Stretch){leg->at_work, (*lent)->routine, (*lent)->flow};
        *lent = spreader->rings[*lent - spreader->profile->samples.items];
    }
    add_stretch(history, leg->thread, stretch);
}

static void name_exits(History *history) {
    PUSH_OR_FAIL(history, history->routines, (NamedRoutine){EXIT_ROUTINE, NULL});
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        uint64_t work = 0;
        for (size_t i = 0; own->exit_work > 0 && i < own->events.count; i++)
            work += own->events.items[i].work;
        uint64_t named =
            own->stretches.count ? own->stretches.items[own->stretches.count - 1].at_work : 0;
        if ((double)own->exit_work * history->unit_ns >= SHORTEST_EXIT_NS &&
            work >= named + own->exit_work)
            add_stretch(history, thread,
                        (Stretch){work - own->exit_work, (uint32_t)history->routines.count, 0});
    }
}

void spread_samples(Profile *profile) {
    Spreader spreader = {profile,
                         .rings = calloc(profile->samples.count + 1, sizeof(PlacedSample *))};
    profile->history->has_failed |= !spreader.rings;
    if (spreader.rings) {
        visit_legs(&spreader, lend_samples);
        visit_legs(&spreader, describe_leg);
        name_exits(profile->history);
    }
    free(spreader.rings);
    free(spreader.lenders.items);
    number_map_free(&spreader.sorts);
}
