/* What a module's symbols and debug information say about an address. Without libdw, nothing. */
#pragma once

#include "base/memory.h"
#include "capture/names/places.h"

typedef struct {
    const char *name; /* demangled, without parameters; NULL if unknown */
    uint64_t offset;  /* within that symbol */
    uint64_t size;
    const char
        *file; /* of a call; or the one that a local symbol was compiled from. NULL if unknown */
    int line;
    bool is_library; /* it is known to be the language's own */
} Symbol;

typedef struct ModuleIndex ModuleIndex;

/* Code that no file holds, such as a Java method, is listed by the source that finds it. */
enum { LISTED_MODULE = MOST_MODULES - 1, LISTED_BYTES = 16 };

typedef struct {
    const Symbol *calls; /* innermost first */
    size_t count;
} ListedPlace;

typedef struct {
    const Module *paths;
    Arena *arena; /* for the results' texts */
    ModuleIndex *indexes[MOST_MODULES];
    void *cxx_library;
    ARRAY(ListedPlace) listed; /* each takes so many bytes of that module */
} Symbols;

enum { MOST_INLINED = 24 };

/* A call, in the function that makes it, and then in each that this was inlined into. */
typedef struct {
    Symbol calls[MOST_INLINED];
    size_t count; /* at least 1 */
} InlineChain;

Symbol symbols_find_data(Symbols *symbols, Location location);
void symbols_find_call(Symbols *symbols, Location return_address, InlineChain *chain);

/* The offset of a symbol that the module exports, or 0. */
uint64_t symbols_find_named(Symbols *symbols, uint64_t module, const char *name);

/* Whether the code is a language's own library, in a module that has the program's code too. */
bool symbols_show_library(Symbols *symbols, Location return_address);

/* How to get from a routine's frame to its caller's, at one place in its code. */
typedef struct {
    bool is_known, is_from_frame_pointer; /* or else from the stack pointer */
    int64_t size;                         /* from there to just after the return address */
    int64_t saved_frame_pointer;          /* from that point; 0 if it has not been changed */
    bool has_lost_caller;                 /* it is not known, and yet there may be one */
} FrameRule;

FrameRule symbols_find_frame(Symbols *symbols, Location return_address);

/* Where the function begins, even if it has no symbol; or 0. */
uint64_t symbols_find_start(Symbols *symbols, Location return_address);

/* Whether it has lost the symbols of its local functions and variables. */
bool symbols_are_stripped(Symbols *symbols, uint64_t module);

void symbols_free(Symbols *symbols);
