#include "capture/sync/history.h"

#include <stdlib.h>

enum { LINE_BYTES = 64 };

void history_init(History *history) {
    *history = (History){0};
    history->has_failed = !ARRAY_PUSH(history->threads, (HistoryThread){0}) ||
                          !ARRAY_PUSH(history->objects, (SyncObject){0});
}

void history_free(History *history) {
    for (size_t i = 0; i < history->threads.count; i++)
        free(history->threads.items[i].events.items);
    free(history->threads.items);
    free(history->objects.items);
    free(history->living.items);
    free(history->wakes.items);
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
    if (!history->has_failed)
        history->has_failed = !ARRAY_PUSH(history->threads.items[thread].events, event);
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

void history_end_object(History *history, uint64_t address, ObjectType type) {
    uint32_t *living = living_at(history, address, type, &(bool){false});
    if (living)
        *living = 0;
}

/* A start or a join of a thread that was not seen would wait for ever, or for nothing. */
static void resolve_starts(History *history, uint32_t thread) {
    Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event->type != EVENT_SPAWN && event->type != EVENT_JOIN)
            continue;
        if (!history_has_thread(history, event->object))
            event->flags |= FLAG_DROPPED;
        else if (event->type == EVENT_SPAWN)
            history->threads.items[event->object].is_spawned = true;
    }
}

bool history_resolve(History *history) {
    if (history->has_failed)
        return false;
    for (uint32_t thread = 1; thread < history->threads.count; thread++)
        resolve_starts(history, thread);
    return resolve_channels(history) && resolve_dependencies(history) && resolve_holds(history);
}
