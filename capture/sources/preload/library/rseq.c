#include "capture/sources/preload/library/rseq.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "capture/sources/preload/library/places.h"

void rseq_note_user(void) {
    if (shared->mode == WATCH_RECORD && (shared->told_cpus || shared->runs_on_one_cpu))
        shared->rseq_user = module_named(program_invocation_short_name);
}

/* The loader makes the table's address absolute, unless the module is read-only, as the vDSO is. */
static bool has_symbol_ending(const struct link_map *module, const char *ending) {
    uintptr_t names = 0;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
        size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size;
    }
    names += names < module->l_addr ? module->l_addr : 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return names && memmem((const char *)names, size, ending, strlen(ending) + 1);
}

void rseq_look_for_users(void) {
    struct dl_find_object own;
    if (shared->mode != WATCH_RECORD || _dl_find_object(&process, &own) != 0)
        return;
    const struct link_map *module = own.dlfo_link_map;
    while (module->l_prev)
        module = module->l_prev;
    for (; module; module = module->l_next)
        if (has_symbol_ending(module, "rseq_offset") && !has_symbol_ending(module, "GLIBC_PRIVATE"))
            rseq_note_user();
}
