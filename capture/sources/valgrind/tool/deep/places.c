/* Says where code and data are, in terms that mean the same in every process. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <elf.h>
#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_stacktrace.h>

enum { MOST_LOADED = 2048, KNOWN_SITES = 1 << 14 };

typedef struct {
    Addr start, end, bias;
    UInt module;
    Bool is_library;
} LoadedModule;

static LoadedModule loaded[MOST_LOADED];
static UInt loaded_count;
static struct {
    Addr code;
    UInt site;
} known_sites[KNOWN_SITES];

static UInt module_at_path(const HChar *path) {
    Bool is_new;
    UInt module = log_number(hash_text(path), &deep->module_count, MOST_MODULES, &is_new);
    if (is_new)
        VG_(strncpy)(deep->modules[module].path, path, sizeof(Module) - 1);
    return module;
}

/* The file's first page is mapped at `start`. */
static Bool measure_module(Addr start, LoadedModule *module) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    if (VG_(memcmp)(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phoff > VKI_PAGE_SIZE ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > VKI_PAGE_SIZE)
        return False;
    const Elf64_Phdr *parts = (const Elf64_Phdr *)(start + header->e_phoff);
    Addr lowest = NEVER;
    Addr highest = 0;
    for (const Elf64_Phdr *part = parts; part < parts + header->e_phnum; part++) {
        if (part->p_type == PT_LOAD) {
            lowest = smaller(lowest, VG_PGROUNDDN(part->p_vaddr));
            highest = larger(highest, part->p_vaddr + part->p_memsz);
        }
    }
    *module = (LoadedModule){start, start + highest - lowest, .bias = start - lowest};
    return highest > 0;
}

static const LoadedModule *module_holding(Addr address) {
    for (UInt i = loaded_count; i-- > 0;)
        if (address >= loaded[i].start && address < loaded[i].end)
            return &loaded[i];
    return NULL;
}

/* Valgrind's own list leaves out modules whose layout it does not expect. A small module's first
 * page may be mapped several times. */
void places_note_mapping(Addr start) {
    const NSegment *segment = VG_(am_find_nsegment)(start);
    const HChar *path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
    struct vg_stat file;
    LoadedModule module;
    if (!path || segment->start != start || segment->offset != 0 || loaded_count == MOST_LOADED ||
        sr_isError(VG_(stat)(path, &file)) || file.size < (Long)sizeof(Elf64_Ehdr) ||
        !measure_module(start, &module))
        return;
    module.module = module_at_path(path);
    module.is_library = VG_(strstr)(path, "/smpsim-preload.so") != NULL;
    const LoadedModule *around = module_holding(start);
    if (around && around->module == module.module)
        return;
    loaded[loaded_count++] = module;
    VG_(memset)(known_sites, 0, sizeof known_sites);
}

static Location location_of(Addr address) {
    const LoadedModule *module = module_holding(address);
    return module ? (Location){module->module, address - module->bias} : (Location){0};
}

Bool is_library_code(Addr code) {
    const LoadedModule *module = module_holding(code);
    return module && module->is_library;
}

/* Sites are named as return addresses are, by the byte before. */
UInt site_of(Addr code) {
    __auto_type known = &known_sites[code % KNOWN_SITES];
    if (known->code == code)
        return known->site;
    Location location = location_of(code + 1);
    Bool is_new;
    UInt site = log_number(hash_location(0, location), &deep->site_count, MOST_DEEP_SITES, &is_new);
    if (is_new)
        deep->sites[site] = location;
    known->code = code;
    return known->site = site;
}

/* The frames are as valgrind gives them, each inside its instruction. */
UInt stack_number(const Addr *frames, UInt count) {
    DeepStack stack = {0};
    ULong hash = 0;
    for (UInt i = 0; i < count; i++)
        hash = hash_location(hash, stack.frames[i] = location_of(frames[i] + 1));
    Bool is_new;
    UInt number = log_number(hash, &deep->stack_count, MOST_STACKS, &is_new);
    if (is_new)
        deep->stacks[number] = stack;
    return number;
}

static DeepLine describe_line(Addr address) {
    Addr offset = address % LINE_BYTES;
    const HeapBlock *block = heap_block_at(address);
    DeepLine line = {.data = location_of(address)};
    if (!line.data.module && block)
        return (DeepLine){.stack = block->stack,
                          .is_on_heap = true,
                          .offset = (Long)(address - offset - block->start)};
    Addr frames[ORIGIN_FRAMES];
    line.data.offset -= line.data.module ? offset : 0;
    line.stack =
        stack_number(frames, VG_(get_StackTrace)(self->id, frames, ORIGIN_FRAMES, NULL, NULL, 0));
    return line;
}

UInt line_number(MemoryWord word) {
    Bool is_new;
    UInt line = log_number(word.key / LINE_BYTES, &deep->line_count, MOST_LINES, &is_new);
    if (is_new)
        deep->lines[line] = describe_line(word.address);
    return line;
}
