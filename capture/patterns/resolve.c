#include "capture/patterns/resolve.h"

#include "capture/patterns/sections.h"

/* A start or a join of a thread that was not seen would wait for ever, or for nothing. */
static void resolve_starts(History *history, uint32_t thread) {
    if (thread_at(history, thread)->was_cut_off)
        thread_at(history, thread)->ended_at = history->last_time;
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->type != EVENT_SPAWN && event->type != EVENT_JOIN)
            continue;
        if (!history_has_thread(history, event->object)) {
            event->flags |= FLAG_DROPPED;
        } else if (event->type == EVENT_SPAWN) {
            thread_at(history, event->object)->is_spawned = true;
            thread_at(history, event->object)->spawned_at = event->time;
        }
    }
}

enum { DEEPEST_CHAIN = 1000 };

/* NOLINTNEXTLINE(misc-no-recursion): its depth is limited */
static void follow_chain(History *history, uint32_t thread, uint64_t chain, int depth) {
    HistoryThread *own = thread_at(history, thread);
    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        chain += own->pool || own->has_items ? 0 : event->work;
        if (event_is(event, EVENT_SPAWN) && depth < DEEPEST_CHAIN && event->object > thread)
            follow_chain(history, event->object, chain, depth + 1);
        if (event_is(event, EVENT_JOIN) && thread_at(history, event->object)->chain > chain)
            chain = thread_at(history, event->object)->chain;
    }
    own->chain = chain;
    history->longest_chain = chain > history->longest_chain ? chain : history->longest_chain;
}

static void follow_chains(History *history) {
    FOR_EACH_THREAD (thread, history)
        if (!thread_at(history, thread)->is_spawned)
            follow_chain(history, thread, 0, 0);
}

/* Works out what the program has built from its mutexes and conditions. */
static void resolve_patterns(History *history) {
    CriticalSections sections = sections_find(history);
    find_flag_locks(history, &sections);
    find_lent_semaphores(history);
    find_lock_users(history);
    find_gatherings(history, &sections);
    find_queues(history, &sections);
    find_pools(history);
    find_busy_threads(history);
    measure_peer_waits(history, &sections);
    link_queues(history, &sections);
    resolve_refusals(history, &sections);
    follow_chains(history);
    free(sections.items);
}

static void resolve_all(History *history) {
    resolve_teams(history);
    resolve_channels(history);
    resolve_dependencies(history);
    resolve_spins(history);
    if (history->unit_ns > 0)
        resolve_patterns(history);
    else
        find_lock_users(history);
    resolve_semaphores(history);
    if (history->unit_ns > 0)
        resolve_idling(history);
    finish_links(history);
    if (history->unit_ns > 0) {
        resolve_polling(history);
        even_out_rounds(history);
    }
    resolve_holds(history);
    if (history->unit_ns > 0) {
        resolve_deadlines(history);
        doubt_the_unexplained(history);
    }
}

/* The other patterns undo the accidents of one CPU's scheduler, and here there are none. */
static void resolve_all_in_step(History *history) {
    link_wakes_in_step(history);
    resolve_server(history);
    finish_links(history);
    drop_idle_timeouts(history);
    find_busy_threads(history);
    follow_chains(history);
    resolve_deadlines(history);
}

/* Its own routines have said who holds what, and who wakes whom. */
static void resolve_kernel(History *history) {
    find_lock_users(history);
    free_nested_tries(history);
}

bool history_resolve(History *history) {
    if (history->has_failed)
        return false;
    FOR_EACH_THREAD (thread, history)
        resolve_starts(history, thread);
    if (history->has_kernel)
        resolve_kernel(history);
    else if (history->is_in_step)
        resolve_all_in_step(history);
    else
        resolve_all(history);
    return !history->has_failed;
}
