/* An instruction trace's symbols, and which of them are lock routines. Both may be declared
 * anywhere before they are needed, and in either order. */
#pragma once

#include "base/names.h"
#include "base/number_map.h"
#include "traces/formats/record.h"

typedef struct {
    uint64_t start, last; /* inclusive */
    uint64_t reach;       /* the highest `last` up to here, once sorted */
    uint32_t name;
} AddressSpan;

typedef struct {
    LockRole role;
    bool has_symbol;
    uint64_t declared_on_line;
} NameFacts;

typedef struct {
    Names names;
    ARRAY(NameFacts) facts;
    ARRAY(AddressSpan) spans;
    size_t sorted; /* the spans before this one are in order */
    NumberMap entries;
    ARRAY(LockRole) entry_roles;
} SymbolTable;

/* The caller puts the place before an error. */
bool symbol_table_add(SymbolTable *table, const Record *symbol, Error *error);
bool symbol_table_add_routine(SymbolTable *table, const Record *routine, uint64_t line,
                              Error *error);

/* The innermost symbol that holds an address. Its name is NO_NAME if there is none. */
AddressSpan symbol_table_find(SymbolTable *table, uint64_t address);

/* What the routine that starts at an address does. */
static inline LockRole symbol_table_role_at(const SymbolTable *table, uint64_t address) {
    uint32_t entry = number_map_find(&table->entries, address);
    return entry == NO_NUMBER ? ROLE_NONE : table->entry_roles.items[entry];
}

/* The name of a routine that has no symbol, or NO_NAME. */
uint32_t symbol_table_missing_routine(const SymbolTable *table);

void symbol_table_free(SymbolTable *table);
