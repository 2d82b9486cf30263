/* What a module's symbols and debug information say about an address. Without libdw, nothing. */
#pragma once

#include "base/memory.h"
#include "capture/names/places.h"

typedef struct {
    const char *name; /* demangled, without parameters; NULL if unknown */
    uint64_t offset;  /* within that symbol */
    uint64_t size;
    const char *file; /* NULL if unknown */
    int line;
} Symbol;

typedef struct {
    const Module *paths;
    Arena *arena; /* for the results' texts */
    struct Dwfl *sessions[MOST_MODULES];
    struct Dwfl_Module *modules[MOST_MODULES];
    void *cxx_library;
} Symbols;

Symbol symbols_find_data(Symbols *symbols, Location location);

/* For a return address. The line is the innermost outside the system's headers. */
Symbol symbols_find_call(Symbols *symbols, Location location);

bool is_system_header(const char *file);
void symbols_free(Symbols *symbols);
