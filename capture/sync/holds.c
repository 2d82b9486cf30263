/* Pairs acquisitions with releases, and finds those that could deadlock a replay.
 *
 * A replay does not force the recorded order of locks. So a thread could get a lock early and then
 * wait, holding it, for a thread that needs it; or two threads could meet in an order that the
 * program gets out of with a failing trylock. Such acquisitions are marked to be replayed without
 * waiting. */
#include <stdlib.h>

#include "base/limits.h"
#include "base/names.h"
#include "capture/sync/history.h"

typedef struct {
    uint32_t ends[2]; /* the lock held, and the one taken under it */
    bool is_tried;
} Nesting;

typedef struct {
    Recording *recording;
    Event *held[MAX_HELD_LOCKS];
    size_t held_count;
    ARRAY(Nesting) nestings;
    Names seen_nestings;
    bool *on_cycle[2]; /* by lock: without nestings that were tried, and with them */
} Walk;

/* Visits an acquisition made under `outer`. */
typedef bool NestingVisitor(Walk *walk, const Event *outer, Event *inner);

static bool is_dependency(const Event *event) {
    bool waits = event->type == EVENT_WAIT_END || event->type == EVENT_TAKE ||
                 event->type == EVENT_BARRIER || event->type == EVENT_JOIN;
    return waits && !(event->flags & FLAG_DROPPED);
}

static void release(Walk *walk, Event *event) {
    size_t place = walk->held_count;
    while (place > 0 && walk->held[place - 1]->object != event->object)
        place--;
    if (place == 0) { /* it was taken before the recording, or by another thread */
        event->flags |= FLAG_DROPPED;
        return;
    }
    for (walk->held_count--; place <= walk->held_count; place++)
        walk->held[place - 1] = walk->held[place];
}

static void mark_nowait(Walk *walk, Event *acquisition) {
    Recording *recording = walk->recording;
    if (recording->objects[acquisition->object].user != SEVERAL_USERS ||
        (acquisition->flags & FLAG_NOWAIT))
        return;
    acquisition->flags |= FLAG_NOWAIT;
    recording->nowait_acquisitions++;
}

static bool walk_thread(Walk *walk, uint32_t log, NestingVisitor *visit) {
    Event *event;
    walk->held_count = 0;
    FOR_EACH_EVENT (event, walk->recording, log) {
        if (event->type == EVENT_RELEASE) {
            release(walk, event);
        } else if (event->type == EVENT_ACQUIRE &&
                   (!event->object || walk->held_count == MAX_HELD_LOCKS)) {
            event->flags |= FLAG_DROPPED;
        } else if (event->type == EVENT_ACQUIRE) {
            if (walk->held_count > 0 && !visit(walk, walk->held[walk->held_count - 1], event))
                return false;
            walk->held[walk->held_count++] = event;
        }
        for (size_t i = 0; is_dependency(event) && i < walk->held_count; i++)
            mark_nowait(walk, walk->held[i]);
    }
    for (size_t i = 0; i < walk->held_count; i++)
        walk->held[i]->flags |= FLAG_NEVER_RELEASED;
    return true;
}

static bool walk_all(Walk *walk, NestingVisitor *visit) {
    for (uint32_t log = 1; log < walk->recording->log_count; log++)
        if (!walk_thread(walk, log, visit))
            return false;
    return true;
}

static bool note_nesting(Walk *walk, const Event *outer, Event *inner) {
    Nesting nesting = {{outer->object, inner->object}, inner->flags & FLAG_TRIED};
    char key[8] = {0}; /* the inner lock, seven bits to a letter */
    for (uint32_t bits = inner->object * 2 + nesting.is_tried, i = 0; bits; bits >>= 7)
        key[i++] = (char)(bits | 0x80);
    uint32_t known = names_count(&walk->seen_nestings);
    uint32_t number =
        outer->object == inner->object ? 0 : names_add(&walk->seen_nestings, outer->object, key);
    return number != NO_NAME &&
           (names_count(&walk->seen_nestings) == known || ARRAY_PUSH(walk->nestings, nesting));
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
    Recording *recording = walk->recording;
    const Nesting *nestings = walk->nestings.items;
    uint32_t *entering = ARENA_NEW(&recording->arena, uint32_t, recording->object_count);
    uint32_t *first =
        ARENA_NEW(&recording->arena, uint32_t, recording->object_count); /* plus one */
    uint32_t *next = ARENA_NEW(&recording->arena, uint32_t, walk->nestings.count);
    uint32_t *ready = ARENA_NEW(&recording->arena, uint32_t, recording->object_count);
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
    for (uint32_t lock = 0; lock < recording->object_count; lock++)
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
    Recording *recording = walk->recording;
    bool *on_cycle = walk->on_cycle[with_tried] =
        ARENA_NEW(&recording->arena, bool, recording->object_count);
    for (uint32_t lock = 0; on_cycle && lock < recording->object_count; lock++)
        on_cycle[lock] = true;
    return on_cycle && peel(walk, with_tried, 0, on_cycle) && peel(walk, with_tried, 1, on_cycle);
}

static void find_users(Recording *recording, uint32_t log) {
    const Event *event;
    FOR_EACH_EVENT (event, recording, log) {
        if (event->type != EVENT_ACQUIRE || !event->object)
            continue;
        ObjectFacts *lock = &recording->objects[event->object];
        lock->user = lock->user == 0 || lock->user == log ? log : SEVERAL_USERS;
        lock->type = (uint8_t)(event->flags >> TYPE_SHIFT);
        recording->acquisitions++;
    }
}

bool resolve_holds(Recording *recording) {
    for (uint32_t log = 1; log < recording->log_count; log++)
        find_users(recording, log);
    Walk walk = {.recording = recording};
    bool is_resolved = walk_all(&walk, note_nesting) && find_cycles(&walk, false) &&
                       find_cycles(&walk, true) && walk_all(&walk, mark_if_on_cycle);
    free(walk.nestings.items);
    names_free(&walk.seen_nestings);
    return is_resolved;
}
