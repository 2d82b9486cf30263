/* The process's memory, as /proc/self/maps lists it. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* Visits each range until `visit` returns false. Returns false if the list cannot be read. */
bool ranges_visit(bool (*visit)(const MemoryRange *range, void *context), void *context);

/* The range that holds an address, or an empty one. An answer of a moment ago will do, unless it
 * `needs_file`. The thread is busy. */
const MemoryRange *range_holding(uintptr_t address, bool needs_file);

/* The same for every process that maps that byte. */
static inline uint64_t place_in_file(const MemoryRange *range, uintptr_t address) {
    return scramble(range->file) + range->offset + (address - range->start);
}

#pragma GCC visibility pop
