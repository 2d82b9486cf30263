/* Works out what each wait on a watched word was for. A word has a signal for each change, and a
 * wait ends just after the change that let it.
 *
 * If whoever makes that change waits on the word at other times, it is a barrier, and in a replay
 * another thread may come last. Otherwise the wait is for all the changes since the thread's last,
 * as a count of unfinished workers is. */
#include "capture/patterns/passes.h"

typedef struct {
    uint32_t word;           /* that the next is about */
    const Moment *last_wake; /* or NULL if it has had none yet */
} WordUser;

typedef struct {
    History *history;
    WordUser *users; /* by thread */
    size_t waits, turns;
} SpinSearch;

static bool is_wake(const Event *event) {
    return event->type == EVENT_WAIT_END;
}

static bool is_on_spin_word(const History *history, const Event *event) {
    return (is_signal(history, event) || is_wake(event)) &&
           object_of_event(history, event)->type == OBJECT_SPIN_WORD &&
           !object_of_event(history, event)->is_priced;
}

static void link_changes(SpinSearch *search, const Moment *since, const Moment *wake) {
    size_t left = search->history->threads.count;
    for (const Moment *change = wake; change-- > since && left > 0;)
        if (!is_wake(change->event) && left-- && change->thread != wake->thread)
            history_link(search->history, *change, *wake);
}

static void resolve_wake(SpinSearch *search, const Moment *since, const Moment *opening,
                         const Moment *wake, const Moment *end) {
    History *history = search->history;
    if (object_of_event(history, wake->event)->is_of_team) {
        link_changes(search, since, wake);
        return;
    }
    bool are_alike =
        thread_at(history, opening->thread)->routine == thread_at(history, wake->thread)->routine;
    bool is_alone = opening + 1 == wake && (wake + 1 == end || !is_wake(wake[1].event));
    search->waits++;
    search->turns += are_alike && is_alone && !(opening->event->flags & FLAG_OPENS_BARRIER);
    if (search->users[opening->thread].word == wake->event->object || (are_alike && !is_alone))
        opening->event->flags |= FLAG_OPENS_BARRIER;
    if (opening->event->flags & FLAG_OPENS_BARRIER) {
        link_arrival(history, *wake, *opening);
        since = opening;
    }
    link_changes(search, since, wake);
}

static void resolve_word(SpinSearch *search, const Moment *first, const Moment *end) {
    for (const Moment *use = first; use < end; use++)
        if (is_wake(use->event))
            search->users[use->thread] = (WordUser){use->event->object, NULL};
    const Moment *opening = NULL;
    for (const Moment *use = first; use < end; use++) {
        if (!is_wake(use->event)) {
            opening = use;
            continue;
        }
        const Moment *since = search->users[use->thread].last_wake;
        search->users[use->thread].last_wake = use;
        use->event->detail = 0;
        if (opening && (!since || opening > since))
            resolve_wake(search, since ? since : first, opening, use, end);
    }
}

/* Like threads that let each other go one by one may be queuing for a lock. */
void resolve_spins(History *history) {
    SpinSearch search = {history, ARENA_NEW(&history->arena, WordUser, history->threads.count),
                         .waits = 0};
    history->has_failed |= !search.users;
    Moments uses = history_gather(history, is_on_spin_word);
    for (size_t i = 0; search.users && i < uses.count;) {
        Moment *end = end_of_object(&uses, &uses.items[i]);
        resolve_word(&search, &uses.items[i], end);
        i = (size_t)(end - uses.items);
    }
    free(uses.items);
    if (2 * search.turns > search.waits)
        history_doubt(history, (HistoryDoubt){DOUBT_TURNS,
                                              .size = (double)search.turns / (double)search.waits});
}
