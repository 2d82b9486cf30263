/* Decides how each semaphore replays, and each lock that one thread takes and another releases.
 *
 * As a bare count it lets threads come in any order, which is right for one that threads borrow
 * from. But a thread might then take a unit that another had in the recording, and leave that one
 * stuck. Where that could happen, each take is linked to its post. */
#include "capture/patterns/passes.h"

static bool is_on_semaphore(const History *history, const Event *event) {
    bool is_hold = event->type == EVENT_ACQUIRE || event->type == EVENT_RELEASE;
    return event->type == EVENT_TAKE || event->type == EVENT_POST ||
           (is_hold && object_of_event(history, event)->is_handed_over);
}

static bool is_take(const Event *event) {
    return event->type == EVENT_TAKE || event->type == EVENT_ACQUIRE;
}

/* The uses of one semaphore, in the order of time. */
typedef struct {
    SyncObject *semaphore;
    Moment *first, *end;
} Uses;

static void visit_semaphores(History *history, void (*visit)(History *, Uses, int32_t *)) {
    Moments moments = history_gather(history, is_on_semaphore);
    int32_t *scratch = ARENA_NEW(&history->arena, int32_t, history->threads.count);
    history->has_failed |= !scratch;
    for (size_t i = 0; scratch && i < moments.count;) {
        Moment *first = &moments.items[i];
        Uses uses = {object_of_event(history, first->event), first, end_of_object(&moments, first)};
        visit(history, uses, scratch);
        for (const Moment *use = uses.first; use < uses.end; use++, i++)
            scratch[use->thread] = 0;
    }
    free(moments.items);
}

/* `held` is by thread: its units, plus one once it has been seen. A history may start and end in
 * the middle of a loan. */
static bool is_lent(const History *history, Uses uses, int32_t *held) {
    for (const Moment *use = uses.first; use < uses.end; use++) {
        bool is_first = held[use->thread] == 0;
        held[use->thread] += is_first + (is_take(use->event) ? 1 : -1);
        if (held[use->thread] == 0 && !(is_first && history->starts_late))
            return false;
        held[use->thread] += held[use->thread] == 0;
    }
    for (const Moment *use = uses.first; use < uses.end; use++)
        if (held[use->thread] > 1 + thread_at(history, use->thread)->was_cut_off)
            return false;
    return uses.semaphore->first_units > 0;
}

static bool is_one_at_a_time(Uses uses) {
    for (const Moment *use = uses.first + 1; use < uses.end; use++)
        if (is_take(use->event) == is_take(use[-1].event))
            return false;
    return uses.semaphore->first_units == 1;
}

/* A unit that is never given back would be missed by threads that a replay brings there later. */
static void drop_open_loans(Uses uses, int32_t *held) {
    for (const Moment *use = uses.end; use-- > uses.first;) {
        if (held[use->thread] > 1 && is_take(use->event)) {
            use->event->flags |= FLAG_DROPPED;
            held[use->thread]--;
        }
    }
}

/* One that lends a single unit is a lock, and gets a row like any other. */
static void classify(History *history, Uses uses, int32_t *scratch) {
    uses.semaphore->is_lent = uses.end - uses.first > 2 && is_lent(history, uses, scratch);
    if (!uses.semaphore->is_lent)
        return;
    if (!is_one_at_a_time(uses) || !uses.semaphore->origin) {
        drop_open_loans(uses, scratch);
        return;
    }
    uses.semaphore->type = OBJECT_MUTEX;
    for (const Moment *use = uses.first; use < uses.end; use++) {
        use->event->type = is_take(use->event) ? EVENT_ACQUIRE : EVENT_RELEASE;
        use->event->detail = 0;
    }
}

void find_lent_semaphores(History *history) {
    visit_semaphores(history, classify);
}

/* What it was given, or more if posts came from outside the history. One that starts late has posts
 * by threads that held units already, and those were not there to be taken. */
static uint32_t first_value_of(const History *history, Uses uses) {
    int64_t takes = 0;
    int64_t level = 0;
    int64_t lowest = 0;
    int64_t highest = 0;
    for (const Moment *use = uses.first; use < uses.end; use++) {
        takes += is_take(use->event);
        level += is_take(use->event) ? -1 : 1;
        lowest = level < lowest ? level : lowest;
        highest = level > highest ? level : highest;
    }
    int64_t given = uses.semaphore->is_handed_over ? 1 : uses.semaphore->first_units;
    given -= history->starts_late ? highest : 0;
    given = takes < given ? takes : given;
    return (uint32_t)(given > -lowest ? given : -lowest);
}

/* Whether the borrower waits for anything else, or ends an item, before it gives the unit back. */
static bool waits_on_loan(const History *history, Moment take) {
    const HistoryThread *thread = thread_at(history, take.thread);
    for (const Event *event = take.event + 1; event < thread->events.items + thread->events.count;
         event++) {
        if (event->type == EVENT_POST && event->object == take.event->object)
            return false;
        if (history_waits_at(history, event) || (event->flags & FLAG_BEGINS_ITEM))
            return true;
    }
    return true;
}

static bool can_be_bare_count(const History *history, Uses uses) {
    uint32_t taker = 0;
    bool has_one_taker = true;
    bool is_safe_to_lend = uses.semaphore->is_lent;
    for (const Moment *use = uses.first; use < uses.end; use++) {
        if (!is_take(use->event))
            continue;
        const HistoryThread *thread = thread_at(history, use->thread);
        has_one_taker &= (!taker || taker == use->thread) && !thread->pool;
        taker = use->thread;
        is_safe_to_lend = is_safe_to_lend && !waits_on_loan(history, *use);
    }
    return has_one_taker || is_safe_to_lend;
}

static void link_takes(History *history, Uses uses, uint32_t first_value) {
    const Moment *post = uses.first;
    for (const Moment *use = uses.first; use < uses.end; use++) {
        if (!is_take(use->event))
            continue;
        if (first_value > 0) {
            first_value--;
            continue;
        }
        while (is_take(post->event))
            post++;
        history_link(history, *post++, *use);
    }
}

static void resolve(History *history, Uses uses, int32_t *scratch) {
    (void)scratch;
    uses.semaphore->is_linked = uses.first->event->object == 0; /* its table was full */
    if (uses.semaphore->is_linked)
        return;
    uses.semaphore->first_value = first_value_of(history, uses);
    if (can_be_bare_count(history, uses))
        return;
    link_takes(history, uses, uses.semaphore->first_value);
    uses.semaphore->first_value = 0;
    uses.semaphore->is_linked = true;
}

void resolve_semaphores(History *history) {
    visit_semaphores(history, resolve);
}
