#include "capture/history/weave.h"

#include <math.h>

#include "base/compiler.h"

/* A moment of a thread is like any of its bursts within so many. */
enum { NEIGHBOURS = 4 };

static void choose_bursts(Weaver *weaver, bool only_own) {
    History *history = weaver->out->history;
    uint32_t routine = thread_at(history, weaver->thread)->routine;
    weaver->are_own = only_own;
    for (uint32_t i = 0; i < history->bursts.count; i++) {
        uint32_t thread = history->bursts.items[i].thread;
        if (only_own ? thread == weaver->thread : thread_at(history, thread)->routine == routine)
            PUSH_OR_FAIL(history, weaver->choices, i);
    }
}

static uint32_t draw_burst(Weaver *weaver, double at_ns) {
    const History *history = weaver->out->history;
    const uint32_t *choices = weaver->choices.items;
    size_t first = 0;
    size_t end = weaver->choices.count;
    if (weaver->are_own) {
        while (weaver->nearest + 1 < end &&
               (double)history->bursts.items[choices[weaver->nearest]].at_work * weaver->unit_ns <
                   at_ns)
            weaver->nearest++;
        first = weaver->nearest > NEIGHBOURS ? weaver->nearest - NEIGHBOURS : 0;
        end = weaver->nearest + NEIGHBOURS < end ? weaver->nearest + NEIGHBOURS : end;
    }
    return choices[first + random_below(&weaver->random, (uint32_t)(end - first))];
}

/* Equal snippets would lock threads into step. */
HOT_INLINE void draw_snippet(Weaver *weaver, size_t number, double at_ns) {
    const Strand *strand = &weaver->out->history->strands.items[number];
    weaver->cursors[number] = (StrandCursor){
        &strand->snippets[draw_burst(weaver,
                                     at_ns < weaver->reached_ns ? at_ns : weaver->reached_ns)],
        0, at_ns, strand->stands_for * (0.75 + random_fraction(&weaver->random) / 2)};
}

HOT_INLINE double due_ns(const StrandCursor *cursor) {
    const Snippet *snippet = cursor->snippet;
    double ns = cursor->next < snippet->count ? snippet->steps[cursor->next].ns : snippet->ns;
    return cursor->began_ns + cursor->stretch * ns;
}

/* A thread that was never sampled is taken to be like the others of its routine. */
void weave_begin_thread(Weaver *weaver, uint32_t thread, double total_ns) {
    const History *history = weaver->out->history;
    weaver->thread = thread;
    weaver->choices.count = weaver->nearest = 0;
    weaver->reached_ns = weaver->written_ns = 0;
    weaver->total_ns = total_ns;
    weaver->unit_ns = total_ns / fmax((double)thread_at(history, thread)->work, 1);
    for (int only_own = 1; only_own >= 0 && history->strands.count > 0 && !weaver->choices.count;
         only_own--)
        choose_bursts(weaver, only_own);
    for (size_t i = 0; weaver->choices.count > 0 && i < history->strands.count; i++) {
        StrandCursor *cursor = &weaver->cursors[i];
        draw_snippet(weaver, i, 0);
        cursor->began_ns =
            -random_fraction(&weaver->random) * cursor->stretch * cursor->snippet->ns;
        while (cursor->next < cursor->snippet->count && due_ns(cursor) < 0)
            cursor->next++;
    }
}

static void put(const Weaver *weaver, Record record) {
    weaver->out->put(weaver->out->context, record);
}

static void work_until(Weaver *weaver, double ns) {
    if (ns <= weaver->written_ns)
        return;
    put(weaver, (Record){RECORD_WORK, .amount = ns - weaver->written_ns});
    weaver->written_ns = ns;
}

/* A hold is written whole, and the work that follows is shorter by as much. */
static void put_step(Weaver *weaver, const StrandStep *step, double stands_for) {
    const char *name = weaver->out->history->objects.items[step->object].name;
    put(weaver, (Record){record_of_access(step->type), name, .detail = step->site});
    if (step->type == EVENT_ATOMIC)
        weaver->written_ns += stands_for * weaver->atomic_ns;
    if (step->type != EVENT_ACQUIRE)
        return;
    weaver->written_ns += stands_for * weaver->lock_ns;
    double hold_ns = stands_for * (step->hold_ns - weaver->lock_ns / 2);
    work_until(weaver, fmin(weaver->written_ns + hold_ns, weaver->total_ns));
    put(weaver, (Record){RECORD_RELEASE, .name = name});
}

/* Returns false if nothing more is due. */
static bool put_next(Weaver *weaver) {
    const History *history = weaver->out->history;
    size_t first = 0;
    for (size_t i = 1; i < history->strands.count; i++)
        first = due_ns(&weaver->cursors[i]) < due_ns(&weaver->cursors[first]) ? i : first;
    StrandCursor *cursor = &weaver->cursors[first];
    if (due_ns(cursor) > weaver->reached_ns || weaver->written_ns >= weaver->total_ns)
        return false;
    if (cursor->next == cursor->snippet->count) {
        do /* most of a rare row's snippets are empty */
            draw_snippet(weaver, first, due_ns(cursor));
        while (cursor->snippet->count == 0 && due_ns(cursor) <= weaver->reached_ns);
        return true;
    }
    work_until(weaver, due_ns(cursor));
    put_step(weaver, &cursor->snippet->steps[cursor->next++],
             history->strands.items[first].stands_for);
    return true;
}

void weave_work(Weaver *weaver, double ns, bool is_under_lock) {
    weaver->reached_ns += ns;
    if (weaver->choices.count == 0 || is_under_lock) {
        put(weaver, (Record){RECORD_WORK, .amount = ns});
        weaver->written_ns += ns;
        return;
    }
    while (put_next(weaver))
        continue;
    work_until(weaver, weaver->reached_ns);
}

void weave_free(Weaver *weaver) {
    free(weaver->choices.items);
}
