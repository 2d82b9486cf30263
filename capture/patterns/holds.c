/* Pairs acquisitions with releases, and finds those that could deadlock a replay.
 *
 * A replay does not force the recorded order of locks. So a thread could get a lock early and then
 * wait, holding it, for a thread that needs it; or two threads could meet in an order that the
 * program gets out of with a failing trylock. Such acquisitions are marked to be replayed without
 * waiting. A flag lock is let go of there instead, as its program would do if it had to wait. */
#include "base/limits.h"
#include "capture/patterns/passes.h"

typedef struct {
    uint32_t ends[2]; /* the lock held, and the one taken under it */
    bool is_tried;
} Nesting;

typedef struct {
    History *history;
    Event *held[MAX_HELD_LOCKS];
    size_t held_count;
    Event *last_free; /* the last event that the thread came to with no lock, flag locks apart */
    bool counts_work; /* under the innermost lock. Only the first walk does */
    ARRAY(Nesting) nestings;
    NumberMap seen_nestings;
    bool *on_cycle[2]; /* by lock: without nestings that were tried, and with them */
} HoldWalk;

/* Visits an acquisition made under `outer`. */
typedef bool NestingVisitor(HoldWalk *walk, const Event *outer, Event *inner);

static void release(HoldWalk *walk, Event *event) {
    size_t place = walk->held_count;
    while (place > 0 && walk->held[place - 1]->object != event->object)
        place--;
    if (place == 0) { /* it was taken before the history began, or too many were held */
        event->flags |= FLAG_DROPPED;
        return;
    }
    for (walk->held_count--; place <= walk->held_count; place++)
        walk->held[place - 1] = walk->held[place];
}

static bool is_flag_lock(const HoldWalk *walk, const Event *acquisition) {
    return object_of_event(walk->history, acquisition)->is_flag_lock;
}

static void mark_nowait(HoldWalk *walk, Event *acquisition) {
    if (object_of_event(walk->history, acquisition)->user != SEVERAL_USERS ||
        (acquisition->flags & FLAG_NOWAIT))
        return;
    acquisition->flags |= FLAG_NOWAIT;
    walk->history->nowait_acquisitions++;
}

/* A thread may run a whole parallel loop under a lock, but its items can hold none. */
static void drop_holds(HoldWalk *walk) {
    for (; walk->held_count > 0; walk->held_count--) {
        Event *hold = walk->held[walk->held_count - 1];
        SyncObject *lock = object_of_event(walk->history, hold);
        hold->flags |= FLAG_DROPPED;
        if (lock->user == SEVERAL_USERS && !(hold->flags & FLAG_SHARED) && !lock->is_flag_lock)
            lock->nowait_work += walk->history->work / (lock->acquisitions + 1);
    }
}

/* An item may run on any thread, so it begins where its own held nothing. */
static void note_arrival(HoldWalk *walk, Event *event) {
    if (event_is(event, EVENT_ITEM) || event_is(event, EVENT_LEAVE))
        drop_holds(walk);
    bool waits = history_waits_at(walk->history, event);
    bool is_free = true;
    for (size_t i = 0; i < walk->held_count && (is_free || waits); i++) {
        if (is_flag_lock(walk, walk->held[i]))
            continue;
        is_free = false;
        if (waits)
            mark_nowait(walk, walk->held[i]);
    }
    walk->last_free = is_free ? event : walk->last_free;
    if (!is_free && (event->flags & FLAG_BEGINS_ITEM)) {
        event->flags &= (uint16_t)~FLAG_BEGINS_ITEM;
        walk->last_free->flags |= FLAG_BEGINS_ITEM;
    }
}

/* The first walk has every lock's work, and the second knows which holds go without waiting. */
static void count_work(HoldWalk *walk, const Event *event) {
    const Event *hold = walk->held[walk->held_count - 1];
    SyncObject *lock = object_of_event(walk->history, hold);
    if (walk->counts_work)
        lock->held_work += event->work;
    else if ((hold->flags & FLAG_NOWAIT) && !(hold->flags & FLAG_SHARED) &&
             lock->user == SEVERAL_USERS)
        lock->nowait_work += event->work;
}

static bool acquire(HoldWalk *walk, Event *event, NestingVisitor *visit) {
    if (walk->held_count == MAX_HELD_LOCKS) {
        event->flags |= FLAG_DROPPED;
        return true;
    }
    if (walk->held_count > 0 && !visit(walk, walk->held[walk->held_count - 1], event))
        return false;
    walk->held[walk->held_count++] = event;
    return true;
}

static bool walk_thread(HoldWalk *walk, uint32_t thread, NestingVisitor *visit) {
    Event *event;
    walk->held_count = 0;
    FOR_EACH_EVENT (event, walk->history, thread) {
        bool is_hold = (event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE) &&
                       !(event->flags & FLAG_DROPPED) &&
                       !walk->history->objects.items[event->object].is_handed_over;
        if (walk->held_count > 0)
            count_work(walk, event);
        note_arrival(walk, event);
        /* Two items of one recorded thread may run at once, but they would not share its locks. */
        if (is_hold && event->type == EVENT_ACQUIRE &&
            thread_shares_work(thread_at(walk->history, thread)) &&
            object_of_event(walk->history, event)->user == thread)
            event->flags |= FLAG_NOWAIT;
        if (is_hold && event->type == EVENT_RELEASE)
            release(walk, event);
        else if (is_hold && !acquire(walk, event, visit))
            return false;
    }
    for (size_t i = 0; i < walk->held_count; i++)
        walk->held[i]->flags |= FLAG_NEVER_RELEASED;
    return true;
}

static bool walk_all(HoldWalk *walk, NestingVisitor *visit) {
    for (uint32_t thread = 1; thread < walk->history->threads.count; thread++)
        if (!walk_thread(walk, thread, visit))
            return false;
    walk->counts_work = false;
    return true;
}

static bool note_nesting(HoldWalk *walk, const Event *outer, Event *inner) {
    Nesting nesting = {{outer->object, inner->object}, inner->flags & FLAG_TRIED};
    if (outer->object == inner->object)
        return true;
    uint32_t number = number_map_add(
        &walk->seen_nestings, key_of_pair(outer->object, inner->object * 2 + nesting.is_tried));
    return number != NO_NUMBER &&
           (number < walk->nestings.count || ARRAY_PUSH(walk->nestings, nesting));
}

static bool mark_if_on_cycle(HoldWalk *walk, const Event *outer, Event *inner) {
    const bool *on_cycle = walk->on_cycle[(inner->flags & FLAG_TRIED) != 0];
    if (outer->object == inner->object || !on_cycle[outer->object] || !on_cycle[inner->object])
        return true;
    if (is_flag_lock(walk, outer) == is_flag_lock(walk, inner))
        mark_nowait(walk, inner);
    else if (is_flag_lock(walk, outer))
        inner->flags |= FLAG_YIELDS;
    return true;
}

/* Kahn's algorithm: clears every lock that no cycle leads to, following nestings from end `from`.
 */
static bool peel(HoldWalk *walk, bool with_tried, size_t from, bool *on_cycle) {
    History *history = walk->history;
    const Nesting *nestings = walk->nestings.items;
    uint32_t *entering = ARENA_NEW(&history->arena, uint32_t, history->objects.count);
    uint32_t *first = ARENA_NEW(&history->arena, uint32_t, history->objects.count); /* plus one */
    uint32_t *next = ARENA_NEW(&history->arena, uint32_t, walk->nestings.count);
    uint32_t *ready = ARENA_NEW(&history->arena, uint32_t, history->objects.count);
    if (!entering || !first || !next || !ready)
        return false;
    for (uint32_t i = 0; i < walk->nestings.count; i++) {
        if (nestings[i].is_tried && !with_tried)
            continue;
        entering[nestings[i].ends[!from]]++;
        next[i] = first[nestings[i].ends[from]];
        first[nestings[i].ends[from]] = i + 1;
    }
    size_t count = 0;
    for (uint32_t lock = 0; lock < history->objects.count; lock++)
        if (entering[lock] == 0)
            ready[count++] = lock;
    while (count > 0) {
        uint32_t lock = ready[--count];
        on_cycle[lock] = false;
        for (uint32_t i = nestings ? first[lock] : 0; i; i = next[i - 1])
            if (--entering[nestings[i - 1].ends[!from]] == 0)
                ready[count++] = nestings[i - 1].ends[!from];
    }
    return true;
}

static bool find_cycles(HoldWalk *walk, bool with_tried) {
    History *history = walk->history;
    bool *on_cycle = walk->on_cycle[with_tried] =
        ARENA_NEW(&history->arena, bool, history->objects.count);
    for (uint32_t lock = 0; on_cycle && lock < history->objects.count; lock++)
        on_cycle[lock] = true;
    return on_cycle && peel(walk, with_tried, 0, on_cycle) && peel(walk, with_tried, 1, on_cycle);
}

void resolve_holds(History *history) {
    HoldWalk walk = {.history = history, .counts_work = true};
    history->has_failed |= !walk_all(&walk, note_nesting) || !find_cycles(&walk, false) ||
                           !find_cycles(&walk, true) || !walk_all(&walk, mark_if_on_cycle);
    free(walk.nestings.items);
    number_map_free(&walk.seen_nestings);
}
