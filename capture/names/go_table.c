#include "capture/names/go_table.h"

#include <elf.h>
#include <string.h>

#include "base/text.h"

static const uint32_t MAGIC_OF_1_18 = 0xfffffff0, MAGIC_OF_1_20 = 0xfffffff1;

/* Places in bytes: in the table's header, in the runtime's record of it, and in a function's. */
enum { HEADER_FUNCTIONS = 8, HEADER_NAMES = 32, MODULE_TEXT = 176 };
enum { NAME = 4, STACK = 16, FILES = 20, LINES = 24, VALUE_TABLES = 28, UNIT = 32 };
enum { INLINED_VALUES = 2, INLINED_DATA = 3 };

/* All reading goes through these three. What lies beyond the end is empty, or 0. */
static GoBytes bytes_from(GoBytes whole, uint64_t offset) {
    return offset < whole.size ? (GoBytes){whole.bytes + offset, whole.size - offset}
                               : (GoBytes){0};
}

static uint64_t number_at(GoBytes whole, uint64_t offset, size_t size) {
    uint64_t number = 0;
    if (bytes_from(whole, offset).size >= size)
        memcpy(&number, whole.bytes + offset, size);
    return number;
}

static const char *text_at(GoBytes whole, uint64_t offset) {
    GoBytes rest = bytes_from(whole, offset);
    return rest.size > 0 && *rest.bytes && memchr(rest.bytes, 0, rest.size) ? rest.bytes : NULL;
}

static bool find_segment(GoBytes file, uint64_t number, Elf64_Phdr *segment) {
    GoBytes header = bytes_from(file, number_at(file, offsetof(Elf64_Ehdr, e_phoff), 8) +
                                          number * sizeof *segment);
    return number < number_at(file, offsetof(Elf64_Ehdr, e_phnum), 2) &&
           header.size >= sizeof *segment && memcpy(segment, header.bytes, sizeof *segment);
}

static GoBytes bytes_at_address(GoBytes file, uint64_t address) {
    Elf64_Phdr segment;
    for (uint64_t i = 0; find_segment(file, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return bytes_from(file, segment.p_offset + address - segment.p_vaddr);
    return (GoBytes){0};
}

typedef struct {
    GoBytes record;
    uint64_t entry;
} GoFunction;

static GoFunction function_numbered(const GoTable *table, uint64_t number) {
    return (GoFunction){
        bytes_from(table->functions, number_at(table->functions, 8 * number + 4, 4)),
        table->text + number_at(table->functions, 8 * number, 4)};
}

static bool find_function(const GoTable *table, uint64_t address, GoFunction *function) {
    uint64_t low = 0;
    for (uint64_t high = (uint64_t)table->function_count + 1; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (function_numbered(table, middle).entry <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *function = function_numbered(table, low - 1);
    return low > 0 && low <= table->function_count;
}

static uint32_t next_number(GoBytes *rest) {
    uint32_t number = 0;
    for (int shift = 0; shift < 32; shift += 7) {
        uint32_t byte = (uint32_t)number_at(*rest, 0, 1);
        *rest = bytes_from(*rest, 1);
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

/* A table has pairs of a change to the value, and the bytes of code that have it. -1 if none. */
static int32_t value_at(const GoTable *table, GoFunction function, uint64_t field,
                        uint64_t address) {
    uint64_t offset = number_at(function.record, field, 4);
    GoBytes rest = offset ? bytes_from(table->values, offset) : (GoBytes){0};
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function.entry; rest.size > 0;) {
        uint32_t change = next_number(&rest);
        if (change == 0 && end > function.entry)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        if (address < (end += next_number(&rest)))
            return (int32_t)value;
    }
    return -1;
}

static uint64_t fixed_bytes(const GoTable *table) {
    return table->is_since_1_20 ? 44 : 40;
}

typedef struct {
    const char *name; /* NULL if the address is in none */
    uint64_t call;    /* an address with the file and the line of its call */
} Inlined;

static Inlined inlined_at(const GoTable *table, GoFunction function, uint64_t address) {
    uint64_t fixed = fixed_bytes(table);
    uint64_t tables = number_at(function.record, VALUE_TABLES, 4);
    if (tables <= INLINED_VALUES || number_at(function.record, fixed - 1, 1) <= INLINED_DATA)
        return (Inlined){0};
    int32_t number = value_at(table, function, fixed + UINT64_C(4) * INLINED_VALUES, address);
    uint64_t tree = number_at(function.record, fixed + 4 * (tables + INLINED_DATA), 4);
    uint64_t at =
        tree + (table->is_since_1_20 ? 16 * (uint64_t)number + 4 : 20 * (uint64_t)number + 12);
    uint64_t name = number < 0 ? 0 : number_at(table->inlining, at, 4);
    if (name == 0 || number_at(table->names, name - 1, 1) != 0)
        return (Inlined){0};
    return (Inlined){text_at(table->names, name),
                     function.entry + number_at(table->inlining, at + 4, 4)};
}

static const char *file_at(const GoTable *table, GoFunction function, uint64_t address) {
    int32_t number = value_at(table, function, FILES, address);
    uint64_t place = number_at(function.record, UNIT, 4) + (uint64_t)number;
    return number < 0 ? NULL : text_at(table->files, number_at(table->units, 4 * place, 4));
}

/* With -trimpath there is no root, and only the packages that are most in the way are known. */
static bool is_library(const GoTable *table, const char *name, const char *file) {
    static const char *const packages[] = {"runtime.*",  "runtime/*", "sync.*",   "sync/*",
                                           "internal/*", "syscall.*", "*.gowrap*"};
    for (size_t i = 0; name && i < COUNT_OF(packages); i++)
        if (matches_pattern(packages[i], name))
            return true;
    if (!file || *file == '<')
        return true;
    return table->root.size > 0 && strncmp(file, table->root.bytes, table->root.size) == 0 &&
           strncmp(file + table->root.size, "cmd/", strlen("cmd/")) != 0;
}

static Symbol symbol_at(const GoTable *table, GoFunction function, uint64_t address,
                        const char *name) {
    const char *file = file_at(table, function, address);
    return (Symbol){name, .file = file, value_at(table, function, LINES, address),
                    is_library(table, name, file)};
}

bool go_table_find_call(const GoTable *table, uint64_t address, InlineChain *chain) {
    GoFunction function;
    if (!find_function(table, address, &function))
        return false;
    chain->count = 0;
    for (Inlined inner;
         chain->count + 1 < MOST_INLINED && (inner = inlined_at(table, function, address)).name;
         address = inner.call)
        chain->calls[chain->count++] = symbol_at(table, function, address, inner.name);
    chain->calls[chain->count++] = symbol_at(
        table, function, address, text_at(table->names, number_at(function.record, NAME, 4)));
    return true;
}

/* Of the routines that change stacks, only one is sure to come back to the stack that it left. */
bool go_table_find_frame(const GoTable *table, uint64_t address, FrameRule *rule) {
    enum { IS_OUTERMOST = 1, CHANGES_STACKS = 2, LINKAGE_BYTES = 16 };
    GoFunction function;
    if (!find_function(table, address, &function))
        return false;
    uint64_t flags = number_at(function.record, fixed_bytes(table) - 3, 1);
    const char *name = text_at(table->names, number_at(function.record, NAME, 4));
    int64_t size = value_at(table, function, STACK, address);
    if (name && strcmp(name, "runtime.systemstack") == 0)
        *rule = (FrameRule){true, true, LINKAGE_BYTES, -LINKAGE_BYTES, true};
    else
        *rule = (FrameRule){size >= 0 && !(flags & (IS_OUTERMOST | CHANGES_STACKS)), false,
                            size + 8, size > 0 ? -LINKAGE_BYTES : 0, !(flags & IS_OUTERMOST)};
    return true;
}

/* How many of the first functions' inlined calls make sense. */
static size_t count_inlined(const GoTable *table) {
    enum { FUNCTIONS_TRIED = 300, BYTES_APART = 64 };
    size_t count = 0;
    for (uint64_t i = 0; i < table->function_count && i < FUNCTIONS_TRIED; i++) {
        GoFunction function = function_numbered(table, i);
        uint64_t end = function_numbered(table, i + 1).entry;
        Inlined inner = inlined_at(table, function, function.entry + BYTES_APART);
        count += inner.name && inner.call < end;
    }
    return count;
}

/* The record's field for this moves from release to release, so each likely one is tried. */
static void find_inlining(GoTable *table, GoBytes module) {
    enum { FIRST_WORD = 36, LAST_WORD = 48 };
    GoBytes best = {0};
    size_t most = 0;
    for (uint64_t word = FIRST_WORD; word <= LAST_WORD; word++) {
        table->inlining = bytes_at_address(table->file, number_at(module, 8 * word, 8));
        size_t count = count_inlined(table);
        best = count > most ? table->inlining : best;
        most = count > most ? count : most;
    }
    table->inlining = best;
}

static void find_root(GoTable *table) {
    static const char file[] = "/runtime/proc.go";
    const char *end =
        table->files.size ? memmem(table->files.bytes, table->files.size, file, sizeof file) : NULL;
    const char *start = end;
    while (start && start > table->files.bytes && start[-1])
        start--;
    table->root = (GoBytes){start, end ? (size_t)(end + 1 - start) : 0};
}

/* The runtime's record begins with the addresses of the table, and of the names in it. */
static bool open_module(GoTable *table, GoBytes file, GoBytes module) {
    uint64_t address = number_at(module, 0, 8);
    uint64_t names = number_at(module, 8, 8) - address;
    GoBytes header =
        names > HEADER_NAMES && names < 256 ? bytes_at_address(file, address) : (GoBytes){0};
    uint64_t magic = number_at(header, 0, 4);
    if ((magic != MAGIC_OF_1_18 && magic != MAGIC_OF_1_20) ||
        number_at(header, HEADER_NAMES, 8) != names)
        return false;
    *table = (GoTable){file, .text = number_at(module, MODULE_TEXT, 8),
                       (uint32_t)number_at(header, HEADER_FUNCTIONS, 4), magic == MAGIC_OF_1_20};
    GoBytes *parts[] = {&table->names, &table->units, &table->files, &table->values,
                        &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = bytes_from(header, number_at(header, HEADER_NAMES + 8 * i, 8));
    find_inlining(table, module);
    find_root(table);
    return true;
}

bool go_table_open(GoTable *table, const char *bytes, size_t size) {
    GoBytes file = {bytes, size};
    Elf64_Phdr segment;
    for (uint64_t i = 0; find_segment(file, i, &segment); i++) {
        GoBytes data = bytes_from(file, segment.p_offset);
        bool is_data = segment.p_type == PT_LOAD && (segment.p_flags & PF_W);
        for (uint64_t at = -segment.p_vaddr % 8; is_data && at < segment.p_filesz && at < data.size;
             at += 8)
            if (open_module(table, file, bytes_from(data, at)))
                return true;
    }
    return false;
}
