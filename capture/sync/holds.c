/* Pairs acquisitions with releases, and finds those that could deadlock a replay.
 *
 * A replay does not force the recorded order of locks. So a thread could get a lock early and then
 * wait, holding it, for a thread that needs it; or two threads could meet in an order that the
 * program gets out of with a failing trylock. Such acquisitions are marked to be replayed without
 * waiting. */
#include <stdlib.h>

#include "base/limits.h"

#include "capture/sync/history.h"

typedef struct {
    uint32_t ends[2]; /* the lock held, and the one taken under it */
    bool is_tried;
} Nesting;

typedef struct {
    History *history;
    Event *held[MAX_HELD_LOCKS];
    size_t held_count;
    bool counts_work; /* under the innermost lock. Only the first walk does */
    ARRAY(Nesting) nestings;
    NumberMap seen_nestings;
    bool *on_cycle[2]; /* by lock: without nestings that were tried, and with them */
} Walk;

/* Visits an acquisition made under `outer`. */
typedef bool NestingVisitor(Walk *walk, const Event *outer, Event *inner);

static bool is_dependency(const Walk *walk, const Event *event) {
    bool waits = event->type == EVENT_WAIT_END || event->type == EVENT_TAKE ||
                 event->type == EVENT_RECEIVE || event->type == EVENT_BARRIER ||
                 event->type == EVENT_JOIN ||
                 (event->type == EVENT_ACQUIRE &&
                  walk->history->objects.items[event->object].is_handed_over);
    return waits && !(event->flags & FLAG_DROPPED);
}

static void release(Walk *walk, Event *event) {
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

static void mark_nowait(Walk *walk, Event *acquisition) {
    History *history = walk->history;
    if (history->objects.items[acquisition->object].user != SEVERAL_USERS ||
        (acquisition->flags & FLAG_NOWAIT))
        return;
    acquisition->flags |= FLAG_NOWAIT;
    history->nowait_acquisitions++;
}

static bool acquire(Walk *walk, Event *event, NestingVisitor *visit) {
    if (walk->held_count == MAX_HELD_LOCKS) {
        event->flags |= FLAG_DROPPED;
        return true;
    }
    if (walk->held_count > 0 && !visit(walk, walk->held[walk->held_count - 1], event))
        return false;
    walk->held[walk->held_count++] = event;
    return true;
}

static bool walk_thread(Walk *walk, uint32_t thread, NestingVisitor *visit) {
    Event *event;
    walk->held_count = 0;
    FOR_EACH_EVENT (event, walk->history, thread) {
        bool is_hold = (event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE) &&
                       !(event->flags & FLAG_DROPPED) &&
                       !walk->history->objects.items[event->object].is_handed_over;
        if (walk->counts_work && walk->held_count > 0)
            walk->history->objects.items[walk->held[walk->held_count - 1]->object].held_work +=
                event->work;
        if (is_hold && event->type == EVENT_RELEASE)
            release(walk, event);
        else if (is_hold && !acquire(walk, event, visit))
            return false;
        for (size_t i = 0; is_dependency(walk, event) && i < walk->held_count; i++)
            mark_nowait(walk, walk->held[i]);
    }
    for (size_t i = 0; i < walk->held_count; i++)
        walk->held[i]->flags |= FLAG_NEVER_RELEASED;
    return true;
}

static bool walk_all(Walk *walk, NestingVisitor *visit) {
    for (uint32_t thread = 1; thread < walk->history->threads.count; thread++)
        if (!walk_thread(walk, thread, visit))
            return false;
    walk->counts_work = false;
    return true;
}

static bool note_nesting(Walk *walk, const Event *outer, Event *inner) {
    Nesting nesting = {{outer->object, inner->object}, inner->flags & FLAG_TRIED};
    if (outer->object == inner->object)
        return true;
    uint32_t number = number_map_add(
        &walk->seen_nestings, key_of_pair(outer->object, inner->object * 2 + nesting.is_tried));
    return number != NO_NUMBER &&
           (number < walk->nestings.count || ARRAY_PUSH(walk->nestings, nesting));
}

static bool mark_if_on_cycle(Walk *walk, const Event *outer, Event *inner) {
    const bool *on_cycle = walk->on_cycle[(inner->flags & FLAG_TRIED) != 0];
    if (outer->object != inner->object && on_cycle[outer->object] && on_cycle[inner->object])
        mark_nowait(walk, inner);
    return true;
}

/* Kahn's algorithm: clears every lock that no cycle leads to, following nestings from end `from`.
 */
static bool peel(Walk *walk, bool with_tried, size_t from, bool *on_cycle) {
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

static bool find_cycles(Walk *walk, bool with_tried) {
    History *history = walk->history;
    bool *on_cycle = walk->on_cycle[with_tried] =
        ARENA_NEW(&history->arena, bool, history->objects.count);
    for (uint32_t lock = 0; on_cycle && lock < history->objects.count; lock++)
        on_cycle[lock] = true;
    return on_cycle && peel(walk, with_tried, 0, on_cycle) && peel(walk, with_tried, 1, on_cycle);
}

/* What one lock's acquisitions and releases come to. */
typedef struct {
    uint32_t thread, depth; /* how many times that thread holds it, so far */
    int64_t excess;         /* of acquisitions over releases, by all threads */
    bool has_foreign_release, has_open_hold;
} Balance;

static void balance_event(History *history, uint32_t thread, Event *event, Balance *balance) {
    if (balance->thread != thread) {
        balance->has_open_hold |= balance->depth > 0;
        balance->thread = thread;
        balance->depth = 0;
    }
    balance->excess += event->type == EVENT_ACQUIRE ? 1 : -1;
    if (event->type == EVENT_ACQUIRE) {
        SyncObject *lock = &history->objects.items[event->object];
        lock->user = lock->user == 0 || lock->user == thread ? thread : SEVERAL_USERS;
        lock->acquisitions++;
        history->acquisitions += balance->depth++ == 0;
    } else if (balance->depth > 0) {
        balance->depth--;
    } else {
        balance->has_foreign_release |= (event->flags & FLAG_FOREIGN) != 0;
    }
}

static void balance_thread(History *history, uint32_t thread, Balance *balances) {
    bool was_held = true; /* by this thread, at its last release */
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->type != EVENT_ACQUIRE && event->type != EVENT_RELEASE)
            continue;
        Balance *balance = &balances[event->object];
        if (event->type == EVENT_RELEASE)
            was_held = balance->thread == thread && balance->depth > 0;
        if (!event->object || ((event->flags & FLAG_RETAKEN) && !was_held))
            event->flags |= FLAG_DROPPED;
        else
            balance_event(history, thread, event, balance);
    }
}

/* A lock that one thread takes and another releases is really a semaphore, and replays as one. */
static bool find_users(History *history) {
    Balance *balances = calloc(history->objects.count, sizeof *balances);
    for (uint32_t thread = 1; balances && thread < history->threads.count; thread++)
        balance_thread(history, thread, balances);
    for (size_t i = 1; balances && i < history->objects.count; i++) {
        SyncObject *lock = &history->objects.items[i];
        lock->is_handed_over =
            balances[i].has_foreign_release && (balances[i].has_open_hold || balances[i].depth > 0);
        if (lock->is_handed_over)
            lock->first_value = balances[i].excess > 1 ? (uint32_t)balances[i].excess : 1;
    }
    bool has_memory = balances != NULL;
    free(balances);
    return has_memory;
}

bool resolve_holds(History *history) {

    Walk walk = {.history = history, .counts_work = true};
    bool is_resolved = find_users(history) && walk_all(&walk, note_nesting) &&
                       find_cycles(&walk, false) && find_cycles(&walk, true) &&
                       walk_all(&walk, mark_if_on_cycle);
    free(walk.nestings.items);
    number_map_free(&walk.seen_nestings);
    return is_resolved;
}
