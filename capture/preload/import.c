#include "capture/preload/import.h"

#include "capture/names/naming.h"

typedef struct {
    uint64_t event_count;               /* threads that still run may have more by now */
    uint32_t first_child, next_sibling; /* in the order of their starts */
} LogFacts;

typedef struct {
    Shared *shared;
    History *history;
    LogFacts *logs;
} Importer;

/* The library has told the lives of one address apart already, so its number serves as an address.
 */
static uint32_t import_object(Importer *importer, const Event *event) {
    History *history = importer->history;
    size_t known = history->objects.count;
    uint32_t number = history_object_at(history, event->object, OBJECT_MUTEX);
    if (number == known) {
        history->objects.items[number].origin = importer->shared->objects[event->object].origin;
        history->objects.items[number].count = importer->shared->objects[event->object].count;
    }
    return number;
}

static void import_spawns(Importer *importer, uint32_t log, uint64_t events_so_far) {
    uint32_t *child = &importer->logs[log].first_child;
    for (; *child && importer->shared->logs[*child].parent_events <= events_so_far;
         *child = importer->logs[*child].next_sibling)
        history_add_event(importer->history, log, (Event){.object = *child, .type = EVENT_SPAWN});
}

static void import_log(Importer *importer, uint32_t log, uint8_t *types) {
    Shared *shared = importer->shared;
    Chunk *chunk = &shared->chunks[shared->logs[log].first_chunk];
    for (uint64_t done = 0; done < importer->logs[log].event_count; done++) {
        if (done > 0 && done % CHUNK_EVENTS == 0)
            chunk = &shared->chunks[chunk->next];
        Event event = chunk->events[done % CHUNK_EVENTS];
        if (event.type == EVENT_ACQUIRE)
            types[event.object] = event.object_type;
        if (event.object && event_is_about_object(event.type))
            event.object = import_object(importer, &event);
        import_spawns(importer, log, done);
        history_add_event(importer->history, log, event);
    }
    import_spawns(importer, log, UINT64_MAX);
}

void import_logs(Shared *shared, History *history) {
    uint32_t log_count = shared->log_count + 1;
    Importer importer = {shared, history, ARENA_NEW(&history->arena, LogFacts, log_count)};
    uint8_t *types = ARENA_NEW(&history->arena, uint8_t, MOST_OBJECTS);
    history->has_failed |= !importer.logs || !types;
    for (uint32_t log = log_count; !history->has_failed && log-- > 1;) {
        const Log *own = &shared->logs[log];
        importer.logs[log].event_count = own->event_count;
        if (importer.logs[log].event_count == 0)
            continue;
        history_add_thread(
            history, log,
            make_presentable(arena_format(&history->arena, "%.15s/%u", own->program, log)));
        importer.logs[log].next_sibling = importer.logs[own->parent].first_child;
        importer.logs[own->parent].first_child = log;
    }
    for (uint32_t log = 1; !history->has_failed && log < log_count; log++)
        if (history_has_thread(history, log))
            import_log(&importer, log, types);
    for (size_t i = 1; !history->has_failed && i < history->objects.count; i++)
        history->objects.items[i].type = types[history->objects.items[i].address];
}
