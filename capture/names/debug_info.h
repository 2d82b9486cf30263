/* Finds the scopes round an address in a module's DWARF. libdw's own searches go through every unit
 * and function, and need a table that clang does not write, so these keep indexes. */
#pragma once

#ifdef HAVE_LIBDW
#include <elfutils/libdw.h>

#include "capture/names/ranges.h"

typedef struct {
    Dwarf_Die root; /* it has the lines, even if the rest is split off into a .dwo file */
    bool is_indexed;
    AddressRanges ranges;
    ARRAY(Dwarf_Die) functions;
} DebugUnit;

typedef struct {
    AddressRanges ranges;
    ARRAY(DebugUnit) units;
} DebugInfo;

/* If memory runs out, these find less. */
void debug_info_index(DebugInfo *info, Dwarf *dwarf);
DebugUnit *debug_info_unit_at(DebugInfo *info, uint64_t address);

/* Fills `inlined` with the inlined calls round an address, outermost first. Returns how many. */
size_t debug_info_inlined_at(DebugUnit *unit, uint64_t address, Dwarf_Die *inlined, size_t room);

void debug_info_free(DebugInfo *info);
#endif
