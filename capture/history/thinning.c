/* A short hold is in a sample whole, or not at all. A long one is always there, but shortened, and
 * so is that of a lock which only resolving finds. */
#include "capture/history/thinning.h"

#include "base/names.h"

/* Its work and its links stay. */
static void blank(History *history, Event *event) {
    SyncObject *object = object_of_event(history, event);
    if (event->type != EVENT_RELEASE && --object->acquisitions == 0)
        object->user = 0;
    history->acquisitions -= event->type == EVENT_ACQUIRE && history->acquisitions > 0;
    event->type = EVENT_WORK;
}

static void drop_if_empty(History *history, Event *acquisition, const Event *end) {
    for (Event *event = acquisition + 1; event < end && event->work == 0; event++) {
        if (event_is(event, EVENT_RELEASE) && event->object == acquisition->object) {
            blank(history, acquisition);
            blank(history, event);
            return;
        }
    }
}

/* A shortened hold would miss on each of its lines, and have too little work to spread that over.
 */
static void thin_thread(History *history, uint32_t thread) {
    const HistoryThread *own = thread_at(history, thread);
    uint32_t shortened = 0;
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        bool takes = event_is(event, EVENT_ACQUIRE);
        if (event_accesses_line(event) && shortened)
            blank(history, event);
        if (!takes && !event_is(event, EVENT_RELEASE))
            continue;
        const SyncObject *lock = object_of_event(history, event);
        if (takes && !lock->is_unsampled && !lock->is_handed_over &&
            !(event->flags & FLAG_NEVER_RELEASED))
            drop_if_empty(history, event, own->events.items + own->events.count);
        else if (takes && !shortened && lock->user == SEVERAL_USERS &&
                 !(event->flags & (FLAG_SHARED | FLAG_NOWAIT)))
            shortened = lock->is_unsampled ? event->object : 0;
        else if (!takes && event->object == shortened)
            shortened = 0;
    }
}

void thin_sample(History *history) {
    for (size_t i = 1; i < history->objects.count; i++)
        history->objects.items[i].is_unsampled |= history->objects.items[i].is_flag_lock;
    FOR_EACH_THREAD (thread, history)
        thin_thread(history, thread);
}

/* A row may have holds of both sorts. Too low a cost for a thinned one is the worse mistake, so
 * each of those has several votes. */
static void vote_on_rows(History *history, const uint32_t *rows, int64_t *votes) {
    enum { VOTES_OF_THINNED = 4 };
    const Event *event;
    FOR_EACH_THREAD (thread, history)
        FOR_EACH_EVENT (event, history, thread)
            if (event->type == EVENT_ACQUIRE)
                votes[rows[event->object]] += event->flags & FLAG_THINNED ? -VOTES_OF_THINNED : 1;
    for (size_t i = 1; i < history->objects.count; i++)
        history->objects.items[i].is_unsampled = rows[i] > 0 && votes[rows[i]] >= 0;
}

void find_unsampled_rows(History *history) {
    size_t count = history->objects.count;
    uint32_t *rows = calloc(count + 1, sizeof *rows); /* by object, from 1 */
    int64_t *votes = calloc(count + 1, sizeof *votes);
    Names names = {0};
    bool has_memory = rows && votes;
    for (size_t i = 1; has_memory && i < count; i++) {
        const char *row = history->objects.items[i].row;
        uint32_t number = row ? names_add(&names, 0, row) : 0;
        has_memory = number != NO_NAME;
        rows[i] = row ? number + 1 : 0;
    }
    if (has_memory)
        vote_on_rows(history, rows, votes);
    history->has_failed |= !has_memory;
    names_free(&names);
    free(rows);
    free(votes);
}
