#include "capture/history/history.h"

#include <math.h>
#include <stdlib.h>

#include "capture/arch/sizes.h"

void history_init(History *history) {
    *history = (History){.thinning = 1};
    history->has_failed = !ARRAY_PUSH(history->threads, (HistoryThread){0}) ||
                          !ARRAY_PUSH(history->objects, (SyncObject){0});
}

void history_free(History *history) {
    for (size_t i = 0; i < history->threads.count; i++) {
        free(history->threads.items[i].events.items);
        free(history->threads.items[i].stretches.items);
    }
    free(history->routines.items);
    free(history->flows.items);
    free(history->reuses.items);
    free(history->threads.items);
    free(history->objects.items);
    free(history->living.items);
    free(history->doubts.items);
    free(history->bursts.items);
    free(history->strands.items);
    free(history->links.items);
    free(history->links_by_wait.items);
    number_map_free(&history->places);
    arena_free(&history->arena);
}

void history_add_thread(History *history, uint32_t thread, const char *name) {
    history->has_failed |= !name;
    while (!history->has_failed && thread >= history->threads.count)
        history->has_failed = !ARRAY_PUSH(history->threads, (HistoryThread){0});
    if (!history->has_failed)
        history->threads.items[thread].name = name;
}

void history_add_event(History *history, uint32_t thread, Event event) {
    if (history->has_failed)
        return;
    HistoryThread *own = thread_at(history, thread);
    event.time = event.time ? event.time : history->last_time + 1;
    own->ended_at = event.time = event.time > own->ended_at ? event.time : own->ended_at + 1;
    history->last_time = event.time > history->last_time ? event.time : history->last_time;
    if (!history->first_time || event.time < history->first_time)
        history->first_time = event.time;
    own->work += event.work;
    history->work += event.work;
    history->has_commits |= event.type == EVENT_COMMIT;
    PUSH_OR_FAIL(history, own->events, event);
}

/* No program's address has the top bit, so that marks a cache line. NULL if memory runs out. */
static uint32_t *living_at(History *history, uint64_t address, ObjectType type, bool *is_new) {
    uint64_t key = type == OBJECT_LINE ? UINT64_C(1) << 63 | address / LINE_BYTES : address;
    uint32_t place = history->has_failed ? NO_NUMBER : number_map_add(&history->places, key);
    *is_new = place == history->living.count;
    history->has_failed = place == NO_NUMBER || (*is_new && !ARRAY_PUSH(history->living, 0));
    return history->has_failed ? NULL : &history->living.items[place];
}

/* A lock's own type may not be known until it is taken. */
static bool may_be_same(ObjectType a, ObjectType b) {
    return a == b || (object_is_lock(a) && object_is_lock(b));
}

static uint32_t find_object(History *history, uint64_t address, ObjectType type, bool makes_new) {
    bool is_first_life;
    uint32_t *living = living_at(history, address, type, &is_first_life);
    if (!living)
        return 0;
    if (*living && !makes_new && may_be_same(history->objects.items[*living].type, type))
        return *living;
    history->has_failed =
        !ARRAY_PUSH(history->objects, (SyncObject){address, type, .is_first_life = is_first_life});
    return *living = history->has_failed ? 0 : (uint32_t)history->objects.count - 1;
}

uint32_t history_object_at(History *history, uint64_t address, ObjectType type) {
    return find_object(history, address, type, false);
}

uint32_t history_new_object(History *history, uint64_t address, ObjectType type) {
    return find_object(history, address, type, true);
}

void history_doubt(History *history, HistoryDoubt doubt) {
    if (doubt.size >= 1e-4)
        PUSH_OR_FAIL(history, history->doubts, doubt);
}

double history_ns_blocked(const History *history, int flag) {
    double microseconds = 0;
    FOR_EACH_THREAD (thread, history) {
        const Event *event;
        FOR_EACH_EVENT (event, history, thread)
            microseconds += event_blocks(event) && (event->flags & flag) ? event->detail : 0;
    }
    return 1e3 * microseconds;
}

double history_least_time(const History *history) {
    double busy = 0;
    FOR_EACH_THREAD (thread, history)
        busy += thread_at(history, thread)->is_busy;
    return fmax((double)history->longest_chain, (double)history->work / fmax(busy, 1));
}
