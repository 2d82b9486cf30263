/* Tells a program that left its CPU idle from one that other programs kept from it. */
#include <math.h>

#include "capture/patterns/passes.h"

/* Less than a time slice shows no other program. */
static const double SHORTEST_GAP_NS = 1e6;

typedef struct {
    uint64_t from, to;
} Gap;

typedef ARRAY(Gap) Gaps;

static bool tells_of_blocking(const Event *event) {
    return event->type == EVENT_BLOCKED || event->type == EVENT_TIMEOUT ||
           event->type == EVENT_UNSEEN_WAIT;
}

/* Any other event may be the end of a wait. */
static bool follows_only_work(const Event *event) {
    return event->type == EVENT_WORK || event->type == EVENT_RELEASE || event->type == EVENT_CALL ||
           event->type == EVENT_WAIT_BEGIN || event->type == EVENT_SIGNAL ||
           event->type == EVENT_BROADCAST || event->type == EVENT_POST ||
           event->type == EVENT_COMMIT;
}

/* The long gaps between its events in which it could have run. Blocking may be told of on either
 * side of the gap that it lies in. */
static void list_gaps(History *history, const HistoryThread *own, Gaps *gaps) {
    const Event *end = own->events.items + own->events.count;
    double began = own->is_spawned ? (double)own->spawned_at : INFINITY;
    double blocked = 0; /* and not yet found in a gap */
    for (const Event *event = own->events.items; event < end; event++) {
        double from = event == own->events.items ? began : (double)event[-1].time;
        blocked += tells_of_blocking(event) ? 1e3 * event->detail / history->unit_ns : 0;
        double asleep = fmin(blocked, fmax((double)event->time - from, 0));
        blocked -= asleep;
        from += asleep;
        bool is_long = ((double)event->time - from) * history->unit_ns >= SHORTEST_GAP_NS;
        if (is_long && event->work > 0 && follows_only_work(event) &&
            (event + 1 == end ? !own->was_cut_off : !tells_of_blocking(event + 1)))
            PUSH_OR_FAIL(history, *gaps, (Gap){(uint64_t)from, event->time});
    }
}

static int compare_gaps(const void *left, const void *right) {
    return ORDER_OF(((const Gap *)left)->from, ((const Gap *)right)->from);
}

static uint64_t time_with_a_thread_ready(History *history) {
    Gaps gaps = {0};
    FOR_EACH_THREAD (thread, history)
        list_gaps(history, thread_at(history, thread), &gaps);
    ARRAY_SORT(gaps, compare_gaps);
    uint64_t time = 0;
    uint64_t counted_to = 0;
    for (size_t i = 0; i < gaps.count; i++) {
        Gap gap = gaps.items[i];
        if (gap.to <= counted_to)
            continue;
        time += gap.to - (gap.from > counted_to ? gap.from : counted_to);
        counted_to = gap.to;
    }
    free(gaps.items);
    return time;
}

bool mostly_had_work(History *history) {
    uint64_t half = (history->last_time - history->first_time) / 2;
    return history->work > half || time_with_a_thread_ready(history) > half;
}
