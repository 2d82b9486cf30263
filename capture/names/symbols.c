#include "capture/names/symbols.h"

#include <string.h>

static const ListedPlace *listed_at(const Symbols *symbols, Location location) {
    size_t number = location.offset / LISTED_BYTES;
    return location.module == LISTED_MODULE && number < symbols->listed.count
               ? &symbols->listed.items[number]
               : NULL;
}

#ifdef HAVE_LIBDW

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#ifdef HAVE_LIBIBERTY
#include <libiberty/demangle.h>
#endif

#include "capture/arch/registers.h"
#include "capture/launch/executable.h"
#include "capture/names/debug_info.h"
#include "capture/names/go_table.h"

typedef struct {
    const char *name, *file;
} ElfSymbol;

struct ModuleIndex {
    Dwfl *session;
    Dwfl_Module *module; /* NULL if it cannot be read */
    AddressRanges ranges;
    ARRAY(ElfSymbol) symbols;
    bool has_local_symbols, has_read_dwarf, is_static, is_go;
    GoTable go;
    Dwarf_Addr bias;
    DebugInfo debug_info;
};

/* libdw's own search reads the whole table each time. Local symbols follow their file's name. */
static void index_symbols(ModuleIndex *index) {
    const char *file = NULL;
    for (int i = 1, count = dwfl_module_getsymtab(index->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(index->module, i, &symbol, &start, NULL, NULL, NULL);
        int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_SECTION;
        file = type == STT_FILE ? (*name ? name : NULL) : file;
        if (type == STT_SECTION || type == STT_FILE || type == STT_TLS || symbol.st_size == 0 ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        int binding = GELF_ST_BIND(symbol.st_info);
        index->has_local_symbols |= binding == STB_LOCAL;
        AddressRange range = {start, start + symbol.st_size, (uint32_t)index->symbols.count,
                              binding == STB_LOCAL  ? 0
                              : binding == STB_WEAK ? 1
                                                    : 2};
        if (!ARRAY_PUSH(index->symbols, (ElfSymbol){name, binding == STB_LOCAL ? file : NULL}) ||
            !ARRAY_PUSH(index->ranges, range))
            break;
    }
    ranges_sort(&index->ranges);
}

static void read_headers(ModuleIndex *index) {
    Elf *elf = dwfl_module_getelf(index->module, &(Dwarf_Addr){0});
    size_t size = 0;
    const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;
    index->is_go = bytes && go_table_open(&index->go, bytes, size);
    index->is_static = bytes && is_static_program(bytes, size);
}

/* NULL if nothing can be known of it. */
static ModuleIndex *open_module(Symbols *symbols, uint64_t number) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    ModuleIndex *index = symbols->indexes[number];
    if (number > 0 && number != LISTED_MODULE && !index &&
        (index = symbols->indexes[number] = calloc(1, sizeof *index)) &&
        (index->session = dwfl_begin(&callbacks))) {
        const char *path = symbols->paths[number].path;
        index->module = dwfl_report_elf(index->session, path, path, -1, 0, true);
        dwfl_report_end(index->session, NULL, NULL);
        if (index->module) {
            index_symbols(index);
            read_headers(index);
        }
    }
    return index && index->module ? index : NULL;
}

static size_t length_without_parameters(const char *name) {
    const char *close = strrchr(name, ')');
    if (!close || strstr(close, "::"))
        return strlen(name);
    int depth = 0;
    for (const char *letter = close; letter > name; letter--) {
        depth += (*letter == ')') - (*letter == '(');
        if (depth == 0)
            return (size_t)(letter - name);
    }
    return strlen(name);
}

/* A host that runs C++ programs has their library, which smpsim so need not link. */
static char *demangle_cxx(Symbols *symbols, const char *name) {
    if (strncmp(name, "_Z", 2) != 0)
        return NULL;
    if (!symbols->cxx_library)
        symbols->cxx_library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
    typedef char *Demangler(const char *, char *, size_t *, int *);
    Demangler *demangler =
        symbols->cxx_library ? (Demangler *)dlsym(symbols->cxx_library, "__cxa_demangle") : NULL;
    return demangler ? demangler(name, NULL, NULL, &(int){0}) : NULL;
}

static char *demangle_rust(const char *name) {
#ifdef HAVE_LIBIBERTY
    return rust_demangle(name, 0);
#else
    (void)name;
    return NULL;
#endif
}

/* Drops what the compiler and linker add, as in "grow.part.0" and "stdout@GLIBC_2.2.5". Rust goes
 * first, since its older names pass for C++'s, and have dots of their own. */
static const char *readable(Symbols *symbols, const char *raw) {
    const char *name = arena_text(symbols->arena, raw, strcspn(raw, ".@"));
    char *demangled = demangle_rust(raw);
    if (demangled)
        name = arena_text(symbols->arena, demangled, strlen(demangled));
    else if (name && (demangled = demangle_cxx(symbols, name)))
        name = arena_text(symbols->arena, demangled, length_without_parameters(demangled));
    free(demangled);
    return name && *name ? name : NULL;
}

/* A static program has the C library inside it, under the names that this one's has, or under those
 * that C reserves. */
static bool is_c_library(const char *name) {
    Dl_info found;
    void *own = dlsym(RTLD_DEFAULT, name);
    return (name[0] == '_' && name[1] != 'Z' && name[1] != 'R') ||
           (own && dladdr(own, &found) && strstr(found.dli_fname, "/libc.so"));
}

static Symbol find_in_file(Symbols *symbols, Location location) {
    const ModuleIndex *index = open_module(symbols, location.module);
    InlineChain chain;
    if (index && index->is_go && go_table_find_call(&index->go, location.offset, &chain))
        return chain.calls[chain.count - 1];
    const AddressRange *range = index ? ranges_find(&index->ranges, location.offset) : NULL;
    if (!range)
        return (Symbol){0};
    const ElfSymbol *symbol = &index->symbols.items[range->item];
    return (Symbol){index->is_go ? symbol->name : readable(symbols, symbol->name),
                    location.offset - range->start, range->end - range->start, .file = symbol->file,
                    .is_library = index->is_static && !index->is_go && is_c_library(symbol->name)};
}

uint64_t symbols_find_named(Symbols *symbols, uint64_t module, const char *name) {
    const ModuleIndex *index = open_module(symbols, module);
    for (size_t i = 0; index && i < index->ranges.count; i++)
        if (strcmp(index->symbols.items[index->ranges.items[i].item].name, name) == 0)
            return index->ranges.items[i].start;
    return 0;
}

static bool has_library_inside(Symbols *symbols, uint64_t module) {
    const ModuleIndex *index = open_module(symbols, module);
    return index && (index->is_static || index->is_go);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static const char *name_of_inlined(Symbols *symbols, Dwarf_Die *scope) {
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute));
    name = name ? name : dwarf_diename(scope);
    return name ? readable(symbols, name) : NULL;
}

static DebugUnit *unit_at(Symbols *symbols, Location location, uint64_t *address) {
    ModuleIndex *index = open_module(symbols, location.module);
    if (!index)
        return NULL;
    if (!index->has_read_dwarf)
        debug_info_index(&index->debug_info, dwfl_module_getdwarf(index->module, &index->bias));
    index->has_read_dwarf = true;
    *address = location.offset - index->bias;
    return debug_info_unit_at(&index->debug_info, *address);
}

/* Each inlined call names the function that it calls, and has the line in the one that calls it. */
static void find_call_in_file(Symbols *symbols, Location call, InlineChain *chain) {
    const ModuleIndex *index = open_module(symbols, call.module);
    if (index && index->is_go && go_table_find_call(&index->go, call.offset, chain))
        return;
    Symbol function = find_in_file(symbols, call);
    uint64_t address;
    DebugUnit *unit = unit_at(symbols, call, &address);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->root, address) : NULL;
    Symbol place = {.file = line ? dwarf_linesrc(line, NULL, NULL) : NULL};
    Dwarf_Die inlined[MOST_INLINED - 1];
    Dwarf_Files *files = NULL;
    size_t depth = 0;
    if (place.file && dwarf_lineno(line, &place.line) == 0 &&
        dwarf_getsrcfiles(&unit->root, &files, NULL) == 0)
        depth = debug_info_inlined_at(unit, address, inlined, COUNT_OF(inlined));

    for (chain->count = 0; depth-- > 0;) {
        place.name = name_of_inlined(symbols, &inlined[depth]);
        chain->calls[chain->count++] = place;
        place.file = dwarf_filesrc(files, number_of(&inlined[depth], DW_AT_call_file), NULL, NULL);
        place.line = (int)number_of(&inlined[depth], DW_AT_call_line);
    }
    place.name = function.name;
    place.is_library = function.is_library;
    chain->calls[chain->count++] = place;
}

static FrameRule rule_of(Dwarf_Frame *frame) {
    Dwarf_Op *ops;
    Dwarf_Op room[3];
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx ||
        (ops->number != DWARF_FRAME_POINTER && ops->number != DWARF_STACK_POINTER))
        return (FrameRule){.is_known = false};
    FrameRule rule = {true, ops->number == DWARF_FRAME_POINTER, .size = (int64_t)ops->number2};
    if (dwarf_frame_register(frame, DWARF_FRAME_POINTER, room, &ops, &count) == 0 && count == 2 &&
        ops[1].atom == DW_OP_plus_uconst)
        rule.saved_frame_pointer = (int64_t)ops[1].number;
    return rule;
}

FrameRule symbols_find_frame(Symbols *symbols, Location return_address) {
    const ModuleIndex *index = open_module(symbols, return_address.module);
    FrameRule rule = {.is_known = false};
    if (!index ||
        (index->is_go && go_table_find_frame(&index->go, return_address.offset - 1, &rule)))
        return rule;
    Dwarf_Addr bias;
    Dwarf_CFI *table = dwfl_module_eh_cfi(index->module, &bias);
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, return_address.offset - 1 - bias, &frame) != 0)
        return rule;
    rule = rule_of(frame);
    free(frame);
    return rule;
}

/* The unwinder's index, in the one encoding that linkers write. */
typedef struct {
    uint8_t encodings[4];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, rules;
    } functions[];
} UnwindIndex;

static uint64_t search_index(Elf *elf, const GElf_Phdr *segment, uint64_t address) {
    const Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_WORD);
    const UnwindIndex *index = data && data->d_size >= sizeof *index ? data->d_buf : NULL;
    if (!index || memcmp(index->encodings, "\x01\x1b\x03\x3b", 4) != 0 ||
        index->count > (data->d_size - sizeof *index) / sizeof *index->functions)
        return 0;
    uint32_t low = 0;
    for (uint32_t high = index->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (segment->p_vaddr + (uint64_t)index->functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? segment->p_vaddr + (uint64_t)index->functions[low - 1].start : 0;
}

uint64_t symbols_find_start(Symbols *symbols, Location return_address) {
    const ModuleIndex *index = open_module(symbols, return_address.module);
    Dwarf_Addr bias;
    Elf *elf = index ? dwfl_module_getelf(index->module, &bias) : NULL;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            return search_index(elf, &segment, return_address.offset - 1 - bias);
    return 0;
}

bool symbols_are_stripped(Symbols *symbols, uint64_t module) {
    const ModuleIndex *index = open_module(symbols, module);
    return index && !index->has_local_symbols && !index->is_go;
}

static void close_files(Symbols *symbols) {
    for (size_t i = 0; i < MOST_MODULES; i++) {
        ModuleIndex *index = symbols->indexes[i];
        if (!index)
            continue;
        debug_info_free(&index->debug_info);
        free(index->ranges.items);
        free(index->symbols.items);
        dwfl_end(index->session);
        free(index);
    }
    if (symbols->cxx_library)
        dlclose(symbols->cxx_library);
}

#else

static Symbol find_in_file(Symbols *symbols, Location location) {
    (void)symbols, (void)location;
    return (Symbol){0};
}

uint64_t symbols_find_named(Symbols *symbols, uint64_t module, const char *name) {
    (void)symbols, (void)module, (void)name;
    return 0;
}

static bool has_library_inside(Symbols *symbols, uint64_t module) {
    (void)symbols, (void)module;
    return false;
}

static void find_call_in_file(Symbols *symbols, Location call, InlineChain *chain) {
    *chain = (InlineChain){{find_in_file(symbols, call)}, .count = 1};
}

FrameRule symbols_find_frame(Symbols *symbols, Location return_address) {
    (void)symbols, (void)return_address;
    return (FrameRule){.is_known = false};
}

uint64_t symbols_find_start(Symbols *symbols, Location return_address) {
    (void)symbols, (void)return_address;
    return 0;
}

bool symbols_are_stripped(Symbols *symbols, uint64_t module) {
    (void)symbols, (void)module;
    return false;
}

static void close_files(Symbols *symbols) {
    (void)symbols;
}

#endif

Symbol symbols_find_data(Symbols *symbols, Location location) {
    const ListedPlace *listed = listed_at(symbols, location);
    return listed ? listed->calls[listed->count - 1] : find_in_file(symbols, location);
}

void symbols_find_call(Symbols *symbols, Location return_address, InlineChain *chain) {
    const ListedPlace *listed = listed_at(symbols, return_address);
    if (!listed) {
        return_address.offset--;
        find_call_in_file(symbols, return_address, chain);
        return;
    }
    chain->count = listed->count;
    memcpy(chain->calls, listed->calls, listed->count * sizeof *listed->calls);
}

/* Java may compile the program's own method into one of its library's. */
bool symbols_show_library(Symbols *symbols, Location return_address) {
    const ListedPlace *listed = listed_at(symbols, return_address);
    for (size_t i = 0; listed && i < listed->count; i++)
        if (!listed->calls[i].is_library)
            return false;
    return_address.offset--;
    return listed || (has_library_inside(symbols, return_address.module) &&
                      find_in_file(symbols, return_address).is_library);
}

void symbols_free(Symbols *symbols) {
    close_files(symbols);
    free(symbols->listed.items);
}
