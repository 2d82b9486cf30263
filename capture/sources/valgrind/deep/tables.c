#include "capture/sources/valgrind/deep/tables.h"

#include <math.h>
#include <string.h>

/* There may be very many places in large blocks. Beyond so many, those of one block are alike. */
enum { MOST_TRACED_ORIGINS = MOST_ORIGINS / 8 };

static Location location_of(Tables *tables, Location location) {
    Shared *shared = tables->shared;
    uint32_t *module = &tables->modules[location.module];
    if (location.module && !*module &&
        (*module = shared_claim(&shared->module_count, MOST_MODULES)))
        shared->modules[*module] = tables->log->modules[location.module];
    return (Location){*module, *module ? location.offset : 0};
}

uint32_t tables_site(Tables *tables, uint32_t site) {
    Shared *shared = tables->shared;
    uint32_t *number = &tables->sites[site];
    if (site && !*number && (*number = shared_claim(&shared->site_count, MOST_SITES)))
        shared->sites[*number] = location_of(tables, tables->log->sites[site]);
    return *number;
}

static Origin describe(Tables *tables, uint32_t number, uint32_t offset, bool is_line) {
    const DeepLine *line = &tables->log->lines[number];
    Origin origin = {line->is_on_heap, .was_traced = true, .is_line = is_line,
                     .is_on_heap = line->is_on_heap};
    origin.data = location_of(tables, line->data);
    origin.stands_for_many = tables->origins.count >= MOST_TRACED_ORIGINS && !origin.data.module;
    if (origin.data.module)
        origin.data.offset += offset;
    else if (line->is_on_heap && !origin.stands_for_many && line->offset + offset > 0)
        origin.data.offset = (uint64_t)(line->offset + offset);
    for (size_t i = 0; i < ORIGIN_FRAMES; i++)
        origin.frames[i] = location_of(tables, tables->log->stacks[line->stack].frames[i]);
    return origin;
}

static uint32_t origin_of(Tables *tables, uint32_t line, uint32_t offset, bool is_line,
                          bool is_falsely_shared) {
    Origin origin = describe(tables, line, offset, is_line);
    origin.stands_for_many |= is_falsely_shared; /* padding mends all of an array's lines at once */
    uint32_t number = number_map_add(&tables->origin_numbers, origin_hash(&origin) + is_line);
    if (number == tables->origins.count) {
        uint32_t claimed = shared_claim(&tables->shared->origin_count, MOST_ORIGINS);
        if (claimed)
            tables->shared->origins[claimed] = origin;
        tables->history->has_failed |= !ARRAY_PUSH(tables->origins, claimed);
    }
    tables->history->has_failed |= number == NO_NUMBER;
    return tables->history->has_failed ? 0 : tables->origins.items[number];
}

static uint32_t add_object(Tables *tables, SyncObject object) {
    History *history = tables->history;
    PUSH_OR_FAIL(history, history->objects, object);
    return history->has_failed ? 0 : (uint32_t)history->objects.count - 1;
}

uint32_t tables_lock(Tables *tables, HiddenLock *lock, double step_ns) {
    if (!lock->object)
        lock->object = add_object(
            tables,
            (SyncObject){.origin = origin_of(tables, lock->line, lock->offset, false, false),
                         .parameter = (uint32_t)ceil(lock->spin_steps * step_ns),
                         .type = lock->type,
                         .is_unsampled =
                             tables->log->shift > 0 && 2 * lock->long_holds > lock->holds});
    return lock->object;
}

uint32_t tables_line(Tables *tables, LineUse *use, uint32_t line) {
    if (!use->object)
        use->object =
            add_object(tables, (SyncObject){.origin = origin_of(tables, line, use->busiest_offset,
                                                                true, use->is_falsely_shared),
                                            .parameter = use->is_falsely_shared,
                                            .is_static = tables->log->lines[line].data.module != 0,
                                            .type = OBJECT_LINE});
    return use->object;
}

uint32_t tables_word(Tables *tables, const Entry *entry) {
    uint32_t number =
        number_map_add(&tables->word_numbers, key_of_pair(entry->object, entry->offset));
    if (number == tables->words.count)
        tables->history->has_failed |=
            !ARRAY_PUSH(tables->words, add_object(tables, (SyncObject){.type = OBJECT_WORD}));
    tables->history->has_failed |= number == NO_NUMBER;
    return tables->history->has_failed ? 0 : tables->words.items[number];
}

void tables_free(Tables *tables) {
    number_map_free(&tables->word_numbers);
    number_map_free(&tables->origin_numbers);
    free(tables->words.items);
    free(tables->origins.items);
}
