#include "traces/instructions/symbol_table.h"

#include <stdlib.h>
#include <strings.h>

#include "base/limits.h"
#include "base/text.h"

static NameFacts *facts_of(SymbolTable *table, const char *name) {
    uint32_t number = names_add(&table->names, 0, name);
    if (number == NO_NAME ||
        (number == table->facts.count && !ARRAY_PUSH(table->facts, (NameFacts){0})))
        return NULL;
    return &table->facts.items[number];
}

static bool add_entry(SymbolTable *table, uint64_t address, LockRole role) {
    uint32_t entry = number_map_add(&table->entries, address);
    return entry != NO_NUMBER &&
           (entry < table->entry_roles.count || ARRAY_PUSH(table->entry_roles, role));
}

bool symbol_table_add(SymbolTable *table, const Record *symbol, Error *error) {
    uint64_t beyond_start = symbol->count > 0 ? symbol->count - 1 : 0;
    if (beyond_start > UINT64_MAX - symbol->address)
        return FAIL(error, ERROR_INPUT, "the symbol runs past the last address");
    if (table->spans.count >= MAX_SYMBOLS)
        return FAIL(error, ERROR_INPUT, "there are more symbols than the limit of %d", MAX_SYMBOLS);
    NameFacts *facts = facts_of(table, symbol->name);
    if (!facts)
        return FAIL_NO_MEMORY(error);
    facts->has_symbol = true;
    AddressSpan span = {symbol->address, symbol->address + beyond_start,
                        .name = (uint32_t)(facts - table->facts.items)};
    return (ARRAY_PUSH(table->spans, span) &&
            (!facts->role || add_entry(table, span.start, facts->role))) ||
           FAIL_NO_MEMORY(error);
}

static bool parse_role(const char *word, LockRole *role, Error *error) {
    for (*role = ROLE_ACQUIRE; ROLE_NAMES[*role]; ++*role)
        if (strcasecmp(word, ROLE_NAMES[*role]) == 0)
            return true;
    error_set(error, ERROR_INPUT, "\"%.80s\" is not what a lock routine does", word);
    advise_from_list(error, word, ROLE_NAMES + ROLE_ACQUIRE);
    return false;
}

bool symbol_table_add_routine(SymbolTable *table, const Record *routine, uint64_t line,
                              Error *error) {
    LockRole role;
    if (!parse_role(routine->detail, &role, error))
        return false;
    NameFacts *facts = facts_of(table, routine->name);
    if (!facts)
        return FAIL_NO_MEMORY(error);
    if (facts->role)
        return facts->role == role ||
               FAIL(error, ERROR_INPUT, "routine \"%s\" is declared as %s already", routine->name,
                    ROLE_NAMES[facts->role]);
    facts->role = role;
    facts->declared_on_line = line;
    for (size_t i = 0; facts->has_symbol && i < table->spans.count; i++) {
        const AddressSpan *span = &table->spans.items[i];
        if (&table->facts.items[span->name] == facts && !add_entry(table, span->start, role))
            return FAIL_NO_MEMORY(error);
    }
    return true;
}

/* Of those that hold an address, the last in this order is the innermost. */
static int compare_spans(const void *left, const void *right) {
    const AddressSpan *a = left;
    const AddressSpan *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->last != b->last)
        return a->last > b->last ? -1 : 1;
    return (a->name < b->name) - (a->name > b->name);
}

static void sort_spans(SymbolTable *table) {
    AddressSpan *spans = table->spans.items;
    qsort(spans, table->spans.count, sizeof *spans, compare_spans);
    for (uint64_t i = 0, reach = 0; i < table->spans.count; i++)
        spans[i].reach = reach = spans[i].last > reach ? spans[i].last : reach;
    table->sorted = table->spans.count;
}

static const AddressSpan *find_sorted(const SymbolTable *table, uint64_t address) {
    const AddressSpan *spans = table->spans.items;
    size_t after = 0;
    for (size_t high = table->sorted; after < high;) {
        size_t middle = after + (high - after) / 2;
        *(spans[middle].start <= address ? &after : &high) =
            middle + (spans[middle].start <= address);
    }
    for (; after > 0 && spans[after - 1].reach >= address; after--)
        if (spans[after - 1].last >= address)
            return &spans[after - 1];
    return NULL;
}

/* A tracer declares symbols between their uses, so the newest few are searched one by one. */
AddressSpan symbol_table_find(SymbolTable *table, uint64_t address) {
    if (table->spans.count - table->sorted > 8 + table->sorted / 256)
        sort_spans(table);
    const AddressSpan *best = find_sorted(table, address);
    for (size_t i = table->sorted; i < table->spans.count; i++) {
        const AddressSpan *span = &table->spans.items[i];
        if (span->start <= address && address <= span->last &&
            (!best || compare_spans(span, best) > 0))
            best = span;
    }
    return best ? *best : (AddressSpan){.name = NO_NAME};
}

uint32_t symbol_table_missing_routine(const SymbolTable *table) {
    for (uint32_t name = 0; name < table->facts.count; name++)
        if (!table->facts.items[name].has_symbol)
            return name;
    return NO_NAME;
}

void symbol_table_free(SymbolTable *table) {
    names_free(&table->names);
    number_map_free(&table->entries);
    free(table->facts.items);
    free(table->spans.items);
    free(table->entry_roles.items);
}
