#include "capture/sources/qemu/naming.h"

#include <inttypes.h>

#include "base/random.h"
#include "base/text.h"

static const char *const KINDS[] = {[SORT_SPIN_LOCK] = "mcs",
                                    [SORT_RWLOCK] = "rwspin",
                                    [SORT_MUTEX] = "adaptive",
                                    [SORT_RWSEM] = "rwsem"};

typedef struct {
    KernelRun *run;
    const KernelSymbols *symbols;
    TraceWriter *writer;
    Names rows, declared; /* in the first, the scope is a Scope and a sort */
    ARRAY(const char *) row_names;
    NumberMap places; /* that have been described, since that is slow */
    ARRAY(const char *) descriptions;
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
    Arena *arena = &namer->run->arena;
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

/* A server's kernel does not preempt its own code, whichever sort of lock that holds. */
static void declare_row(const KernelNamer *namer, const char *row, const KernelObject *object) {
    TraceWriter *writer = namer->writer;
    if (object->sort == SORT_LINE)
        return;
    trace_write(writer, (Record){RECORD_LOCK, row, .detail = KINDS[object->sort]});
    trace_write(writer, (Record){RECORD_UNPREEMPTED, .name = row});
    if (object->sort == SORT_RWLOCK)
        trace_write(writer, (Record){RECORD_PREFER, row, .detail = "neither"});
    if (object->scope != SCOPE_SHARED)
        trace_write(writer,
                    (Record){object->scope == SCOPE_PRIVATE ? RECORD_PRIVATE : RECORD_PER_CPU,
                             .name = row});
}

static const char *unused_name(KernelNamer *namer, const char *description,
                               const KernelObject *object) {
    const char *difference = object->sort == SORT_LINE        ? "data"
                             : object->scope == SCOPE_PRIVATE ? "private"
                                                              : KINDS[object->sort];
    const char *name = description;
    while (name && names_find(&namer->declared, 0, name) != NO_NAME)
        name = arena_format(&namer->run->arena, "%s (%s)", name, difference);
    return name && names_add(&namer->declared, 0, name) != NO_NAME ? name : NULL;
}

/* Short-lived lines are very many, and no two CPUs meet at one, so they can share a few names. */
static bool declare_member(KernelNamer *namer, KernelObject *object, uint32_t row) {
    enum { MOST_BRIEF_LINES_OF_A_ROW = 512, MOST_USES_OF_A_BRIEF_LINE = 64 };
    size_t number = (size_t)(object - namer->run->objects.items);
    char name[64];
    if (object->sort == SORT_LINE && object->tasks.count <= MOST_USES_OF_A_BRIEF_LINE)
        snprintf(name, sizeof name, "@%u.%u", row,
                 (unsigned)(scramble(number) % MOST_BRIEF_LINES_OF_A_ROW));
    else
        snprintf(name, sizeof name, "@%zu", number);
    uint32_t known = names_count(&namer->declared);
    uint32_t member = names_add(&namer->declared, 0, name);
    if (member == known)
        trace_write(namer->writer,
                    (Record){RECORD_GROUP, name, .detail = namer->row_names.items[row]});
    object->name = member == NO_NAME ? NULL : arena_format(&namer->run->arena, "%s", name);
    return object->name != NULL;
}

/* Each shared object stays one of its own, in a row with its like. */
static bool declare(KernelNamer *namer, KernelObject *object) {
    const char *description = description_of(namer, object);
    uint32_t scope = (uint32_t)object->scope << 8 | object->sort;
    uint32_t row = description ? names_add(&namer->rows, scope, description) : NO_NAME;
    if (row == NO_NAME)
        return false;
    if (row == namer->row_names.count) {
        object->name = unused_name(namer, description, object);
        if (object->name)
            declare_row(namer, object->name, object);
        return object->name && ARRAY_PUSH(namer->row_names, object->name);
    }
    object->name = namer->row_names.items[row];
    if (object->scope != SCOPE_SHARED)
        return true;
    return declare_member(namer, object, row);
}

/* Shared locks get the plain names. A private line needs none. */
static int turn_of(const KernelObject *object) {
    if (object->sort == SORT_LINE)
        return object->scope == SCOPE_SHARED ? 1 : -1;
    return object->scope == SCOPE_PRIVATE ? 2 : 0;
}

bool kernel_declare_objects(KernelRun *run, const KernelSymbols *symbols, TraceWriter *writer) {
    KernelNamer namer = {run, symbols, .writer = writer};
    bool has_memory = true;
    for (int turn = 0; turn <= 2; turn++)
        for (size_t i = 0; has_memory && i < run->objects.count; i++)
            if (run->objects.items[i].is_used && turn_of(&run->objects.items[i]) == turn)
                has_memory = declare(&namer, &run->objects.items[i]);
    names_free(&namer.rows);
    names_free(&namer.declared);
    number_map_free(&namer.places);
    free(namer.row_names.items);
    free(namer.descriptions.items);
    return has_memory;
}
