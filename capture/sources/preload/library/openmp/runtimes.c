#include "capture/sources/preload/library/openmp/runtimes.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/random.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): a module's tables are found by numbers */

enum { KNOWN_CALLS = 1024, HIDDEN_VERSION = 0x8000 };

/* Its key is mixed with its function, so one that two threads tore is never found. */
typedef struct {
    _Atomic uint64_t key;
    void *_Atomic function;
} KnownCall;

static KnownCall known_calls[KNOWN_CALLS];
static size_t first_modules;
static PER_THREAD const void *program_code;

static uintptr_t value_of(const struct link_map *module, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has made most of these absolute, but not where they are read-only. */
static const void *table_of(const struct link_map *module, ElfW(Sxword) tag) {
    uintptr_t value = value_of(module, tag);
    return (const void *)(value && value < module->l_addr ? value + module->l_addr : value);
}

static void *definition_at(const struct link_map *module, size_t number, const char *name) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)table_of(module, DT_SYMTAB) + number;
    const ElfW(Half) *versions = table_of(module, DT_VERSYM);
    bool is_it = symbol->st_shndx != SHN_UNDEF &&
                 !(versions && (versions[number] & HIDDEN_VERSION)) &&
                 strcmp((const char *)table_of(module, DT_STRTAB) + symbol->st_name, name) == 0;
    return is_it ? (void *)(module->l_addr + symbol->st_value) : NULL;
}

/* Each of a module's two sorts of hash table shows how many symbols it has. */
static size_t count_symbols(const struct link_map *module) {
    const uint32_t *old = table_of(module, DT_HASH);
    const uint32_t *table = table_of(module, DT_GNU_HASH);
    if (old || !table)
        return old ? old[1] : 0;
    const uint32_t *buckets = table + 4 + table[2] * sizeof(ElfW(Addr)) / sizeof *table;
    uint32_t last = 0;
    for (uint32_t i = 0; i < table[0]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (last >= table[1] && last > 0 && !(buckets[table[0] + last - table[1]] & 1))
        last++;
    return last + 1;
}

static const struct link_map *module_at(const void *address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static void *definition_in(const struct link_map *module, const char *name) {
    void *found = NULL;
    size_t count = module && module != module_at(&process) ? count_symbols(module) : 0;
    for (size_t i = 1; i < count && !found; i++)
        found = definition_at(module, i, name);
    return found;
}

static bool is_openmps(const char *name) {
    return strncmp(name, "omp_", 4) == 0 || strncmp(name, "GOMP_", 5) == 0 ||
           strncmp(name, "__kmpc_", 7) == 0;
}

/* The runtime is where the loader has already sent the module's other calls. */
static void *find_beside_bound(const struct link_map *module, ElfW(Sxword) table, ElfW(Sxword) size,
                               const char *name) {
    const ElfW(Rela) *slots = table_of(module, table);
    const ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB);
    void *found = NULL;
    for (size_t i = 0; slots && !found && i < value_of(module, size) / sizeof *slots; i++) {
        size_t symbol = ELF64_R_SYM(slots[i].r_info);
        if (!symbol || !is_openmps(names + symbols[symbol].st_name))
            continue;
        const struct link_map *bound = module_at(*(void **)(module->l_addr + slots[i].r_offset));
        found = bound != module ? definition_in(bound, name) : NULL;
    }
    return found;
}

static bool is_needed_by(const struct link_map *module, const struct link_map *user) {
    uintptr_t own_name = value_of(module, DT_SONAME);
    for (const ElfW(Dyn) *entry = user->l_ld; own_name && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp((const char *)table_of(user, DT_STRTAB) + entry->d_un.d_val,
                   (const char *)table_of(module, DT_STRTAB) + own_name) == 0)
            return true;
    return false;
}

typedef struct {
    const char *name;
    const struct link_map *caller;
    void *found;
} Search;

/* It goes through all the modules itself, while the loader keeps their list still. */
static int search_modules(struct dl_phdr_info *unused, size_t size, void *context) {
    (void)unused, (void)size;
    Search *search = context;
    size_t place = 0;
    for (const struct link_map *module = _r_debug.r_map; module && !search->found;
         module = module->l_next)
        if (place++ < first_modules || module == search->caller ||
            (search->caller && is_needed_by(module, search->caller)))
            search->found = definition_in(module, search->name);
    for (const struct link_map *module = _r_debug.r_map; module && !search->found;
         module = module->l_next)
        search->found = definition_in(module, search->name);
    return 1;
}

static void *search_for(const char *name, const struct link_map *caller) {
    Search search = {name, caller, .found = NULL};
    if (caller && !(search.found = find_beside_bound(caller, DT_JMPREL, DT_PLTRELSZ, name)))
        search.found = find_beside_bound(caller, DT_RELA, DT_RELASZ, name);
    if (!search.found)
        dl_iterate_phdr(search_modules, &search);
    return search.found;
}

static uint64_t key_of(const char *name, const void *subject) {
    return scramble(scramble((uintptr_t)name + ((uint64_t)process.era << 48)) + (uintptr_t)subject);
}

static bool recall(uint64_t key, void **function) {
    *function = known_calls[key % KNOWN_CALLS].function;
    return known_calls[key % KNOWN_CALLS].key == (key ^ (uintptr_t)*function);
}

static void remember(uint64_t key, void *function) {
    known_calls[key % KNOWN_CALLS].function = function;
    known_calls[key % KNOWN_CALLS].key = key ^ (uintptr_t)function;
}

void *runtime_find(const char *name, const void *caller) {
    void *function;
    if (LIKELY(recall(key_of(name, caller), &function)))
        return function;
    bool is_own = module_at(caller) == module_at(&process);
    const struct link_map *module = module_at(is_own ? program_code : caller);
    if (!recall(key_of(name, module), &function))
        remember(key_of(name, module), function = search_for(name, module));
    if (!is_own)
        remember(key_of(name, caller), function);
    return function;
}

bool tells_by_itself(const void *caller) {
    const void *own_entry = runtime_find("__kmpc_fork_call", caller);
    return own_entry && module_at(own_entry) == module_at(runtime_find("GOMP_parallel", caller));
}

void runtime_note_program(const void *code) {
    program_code = code;
}

/* Those that the program starts with, which all its code can see. */
__attribute__((constructor)) static void count_first_modules(void) {
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
        first_modules++;
}
/* NOLINTEND(performance-no-int-to-ptr) */
