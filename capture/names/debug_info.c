#include "capture/names/debug_info.h"

#ifdef HAVE_LIBDW
#include <dwarf.h>

/* The linker leaves code that it has dropped at address 0. */
static bool add_ranges(AddressRanges *ranges, Dwarf_Die *die, size_t item) {
    size_t before = ranges->count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 0 && !ARRAY_PUSH(*ranges, (AddressRange){start, end, .item = (uint32_t)item}))
            break;
    return ranges->count > before;
}

void debug_info_index(DebugInfo *info, Dwarf *dwarf) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0 &&
           ARRAY_PUSH(info->units, (DebugUnit){.root = root}))
        add_ranges(&info->ranges, &root, info->units.count - 1);
    ranges_sort(&info->ranges);
}

DebugUnit *debug_info_unit_at(DebugInfo *info, uint64_t address) {
    const AddressRange *range = ranges_find(&info->ranges, address);
    return range ? &info->units.items[range->item] : NULL;
}

/* Functions may lie in namespaces, classes and other functions. */
static void index_functions(DebugUnit *unit, Dwarf_Die *parent) {
    Dwarf_Die die;
    for (int status = dwarf_child(parent, &die); status == 0;
         status = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_subprogram && ARRAY_PUSH(unit->functions, die) &&
            !add_ranges(&unit->ranges, &die, unit->functions.count - 1))
            unit->functions.count--;
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
            index_functions(unit, &die);
    }
}

static void index_unit(DebugUnit *unit) {
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->root.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    index_functions(unit, type == DW_UT_skeleton && split.addr ? &split : &unit->root);
    ranges_sort(&unit->ranges);
    unit->is_indexed = true;
}

static bool enter_scope_at(Dwarf_Die *scope, uint64_t address) {
    int status = dwarf_child(scope, scope);
    while (status == 0 && dwarf_haspc(scope, address) <= 0)
        status = dwarf_siblingof(scope, scope);
    return status == 0;
}

size_t debug_info_inlined_at(DebugUnit *unit, uint64_t address, Dwarf_Die *inlined, size_t room) {
    if (!unit->is_indexed)
        index_unit(unit);
    const AddressRange *range = ranges_find(&unit->ranges, address);
    if (!range)
        return 0;
    size_t count = 0;
    for (Dwarf_Die scope = unit->functions.items[range->item];
         count < room && enter_scope_at(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            inlined[count++] = scope;
    return count;
}

void debug_info_free(DebugInfo *info) {
    for (size_t i = 0; i < info->units.count; i++) {
        free(info->units.items[i].ranges.items);
        free(info->units.items[i].functions.items);
    }
    free(info->units.items);
    free(info->ranges.items);
}
#endif
