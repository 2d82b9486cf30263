#include "capture/sources/qemu/naming.h"

#include <inttypes.h>

#include "base/random.h"
#include "base/text.h"
#include "capture/history/statements.h"

static const ObjectType TYPES[] = {[SORT_SPIN_LOCK] = OBJECT_QUEUE_LOCK,
                                   [SORT_RWLOCK] = OBJECT_KERNEL_RWLOCK,
                                   [SORT_MUTEX] = OBJECT_KERNEL_MUTEX,
                                   [SORT_RWSEM] = OBJECT_KERNEL_RWSEM,
                                   [SORT_LINE] = OBJECT_LINE};

typedef struct {
    KernelRun *run;
    const KernelSymbols *symbols;
    History *history;
    Names rows, row_names;        /* in the first, the scope is an ObjectScope and a sort */
    ARRAY(uint32_t) first_of_row; /* in the history */
    NumberMap places;             /* that have been described, since that is slow */
    ARRAY(const char *) descriptions;
    NumberMap brief_places;
    ARRAY(uint32_t) brief_lines; /* in the history */
} KernelNamer;

const char *kernel_site_name(const KernelSymbols *symbols, uint32_t site) {
    const KernelSymbol *symbol = kernel_symbol_at(symbols, KERNEL_TEXT | site);
    return site && symbol ? symbol->name : "user space";
}

static char *with_offset(Arena *arena, const char *name, uint64_t offset) {
    return offset ? arena_format(arena, "%s+0x%" PRIx64, name, offset)
                  : arena_format(arena, "%s", name);
}

static char *describe(const KernelNamer *namer, const KernelObject *object) {
    Arena *arena = &namer->history->arena;
    const SlabCache *cache = &namer->run->log->caches[object->cache];
    const char *site = kernel_site_name(namer->symbols, object->site);
    uint64_t offset = 0;
    const KernelSymbol *symbol =
        per_cpu_symbol_of(namer->run, namer->symbols, object->address, &offset);
    if (object->address >= KERNEL_TEXT &&
        (symbol = kernel_symbol_at(namer->symbols, object->address)))
        return with_offset(arena, symbol->name, object->address - symbol->address);
    KernelField field = {0};
    if (symbol)
        field = kernel_field_in_variable(namer->symbols, symbol->name, (uint32_t)offset);
    else if (object->cache)
        field = kernel_field_in_cache(namer->symbols, cache, object->offset);
    if (field.field)
        return arena_format(arena, "%s.%s", field.structure, field.field);
    if (symbol && *symbol->name != '_')
        return with_offset(arena, symbol->name, offset);
    if (object->cache)
        return arena_format(arena, "%s+0x%x in %s", cache->name, object->offset, site);
    return arena_format(arena, "%s in %s", object->sort == SORT_LINE ? "data" : "a lock", site);
}

static const char *description_of(KernelNamer *namer, const KernelObject *object) {
    uint64_t place = object->cache ? key_of_pair(object->cache, object->offset) : object->address;
    uint32_t number =
        number_map_add(&namer->places, scramble(place) + key_of_pair(object->sort, object->site));
    if (number == namer->descriptions.count)
        (void)ARRAY_PUSH(namer->descriptions, make_utf8(describe(namer, object)));
    return number < namer->descriptions.count ? namer->descriptions.items[number] : NULL;
}

static const char *unused_name(KernelNamer *namer, const char *description,
                               const KernelObject *object) {
    const char *difference = object->sort == SORT_LINE        ? "data"
                             : object->scope == SCOPE_PRIVATE ? "private"
                                                              : kind_of_type(TYPES[object->sort]);
    const char *name = description;
    while (name && names_find(&namer->row_names, 0, name) != NO_NAME)
        name = arena_format(&namer->history->arena, "%s (%s)", name, difference);
    return name && names_add(&namer->row_names, 0, name) != NO_NAME ? name : NULL;
}

/* These two return 0 if memory runs out. */
static uint32_t new_object(KernelNamer *namer, const KernelObject *object, const char *row) {
    History *history = namer->history;
    SyncObject made = {object->address, TYPES[object->sort], .scope = object->scope, .row = row};
    return row && ARRAY_PUSH(history->objects, made) ? (uint32_t)history->objects.count - 1 : 0;
}

/* Short-lived lines are very many, and no two CPUs meet at one, so a few can stand for all. */
static uint32_t new_member(KernelNamer *namer, const KernelObject *object, uint32_t first) {
    enum { MOST_BRIEF_LINES_OF_A_ROW = 512, MOST_USES_OF_A_BRIEF_LINE = 64 };
    const char *row = namer->history->objects.items[first].row;
    if (object->sort != SORT_LINE || object->tasks.count > MOST_USES_OF_A_BRIEF_LINE)
        return new_object(namer, object, row);
    uint32_t share =
        scramble((uint64_t)(object - namer->run->objects.items)) % MOST_BRIEF_LINES_OF_A_ROW;
    uint32_t place = number_map_add(&namer->brief_places, key_of_pair(first, share));
    if (place == namer->brief_lines.count)
        (void)ARRAY_PUSH(namer->brief_lines, new_object(namer, object, row));
    return place < namer->brief_lines.count ? namer->brief_lines.items[place] : 0;
}

/* Each shared object stays one of its own, in a row with its like. */
static bool add_object(KernelNamer *namer, KernelObject *object) {
    const char *description = description_of(namer, object);
    uint32_t scope = (uint32_t)object->scope << 8 | object->sort;
    uint32_t row = description ? names_add(&namer->rows, scope, description) : NO_NAME;
    if (row == NO_NAME)
        return false;
    if (row == namer->first_of_row.count) {
        object->number = new_object(namer, object, unused_name(namer, description, object));
        return object->number && ARRAY_PUSH(namer->first_of_row, object->number);
    }
    uint32_t first = namer->first_of_row.items[row];
    object->number = object->scope == SCOPE_SHARED ? new_member(namer, object, first) : first;
    return object->number != 0;
}

/* Shared locks get the plain names. A private line needs none. */
static int turn_of(const KernelObject *object) {
    if (object->sort == SORT_LINE)
        return object->scope == SCOPE_SHARED ? 1 : -1;
    return object->scope == SCOPE_PRIVATE ? 2 : 0;
}

bool kernel_add_objects(KernelRun *run, const KernelSymbols *symbols, History *history) {
    KernelNamer namer = {run, symbols, .history = history};
    bool has_memory = true;
    for (int turn = 0; turn <= 2; turn++)
        for (size_t i = 0; has_memory && i < run->objects.count; i++)
            if (run->objects.items[i].is_used && turn_of(&run->objects.items[i]) == turn)
                has_memory = add_object(&namer, &run->objects.items[i]);
    names_free(&namer.rows);
    names_free(&namer.row_names);
    number_map_free(&namer.places);
    number_map_free(&namer.brief_places);
    free(namer.first_of_row.items);
    free(namer.descriptions.items);
    free(namer.brief_lines.items);
    return has_memory;
}
