/* Reads the table that a Go program, of 1.18 or later, keeps for its own stack traces. Stripping
 * leaves it there. Its layout is that of runtime/symtab.go. */
#pragma once

#include "capture/names/symbols.h"

typedef struct {
    const char *bytes;
    size_t size;
} GoBytes;

typedef struct {
    GoBytes file, names, units, files, values, functions;
    GoBytes inlining; /* may be empty */
    GoBytes root;     /* the folder of the standard library's sources, if the paths have one */
    uint64_t text;
    uint32_t function_count;
    bool is_since_1_20;
} GoTable;

/* Returns false unless the ELF file has such a table. All texts that follow point into the file. */
bool go_table_open(GoTable *table, const char *bytes, size_t size);

/* These return false for an address that is not in Go's code. */
bool go_table_find_call(const GoTable *table, uint64_t address, InlineChain *chain);
bool go_table_find_frame(const GoTable *table, uint64_t address, FrameRule *rule);
