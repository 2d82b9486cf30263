#include "capture/preload/library/registry.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "base/random.h"
#include "capture/preload/library/recorder.h"

Map objects_by_address, sites_by_caller, logs_by_thread;
_Alignas(64) _Atomic uint64_t registry_era;
static Map origins_by_hash;
static atomic_flag is_locked = ATOMIC_FLAG_INIT;

void registry_lock(void) {
    while (atomic_flag_test_and_set(&is_locked))
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000}, NULL); /* cannot be cancelled */
}

void registry_unlock(void) {
    atomic_flag_clear(&is_locked);
}

void registry_set(Map *map, uint64_t key, uint32_t value) {
    Busy busy = busy_begin();
    registry_lock();
    map_put(map, key, value);
    registry_unlock();
    busy_end(busy);
}

void registry_forget(const volatile void *address) {
    if (!map_get(&objects_by_address, (uintptr_t)address))
        return;
    registry_set(&objects_by_address, (uintptr_t)address, 0);
    registry_era++;
}

static void forget_if_unloaded(MapSlot *slot) {
    struct dl_find_object module;
    uint64_t key = slot->key;
    void *address;
    memcpy(&address, &key, sizeof address);
    if (_dl_find_object(address, &module) != 0)
        slot->value = 0;
}

/* The next library may be loaded at the same addresses. */
void registry_forget_unloaded(void) {
    Busy busy = busy_begin();
    registry_lock();
    MapTable *objects = objects_by_address.table;
    for (uint64_t i = 0; objects && i <= objects->mask; i++)
        if (shared->origins[shared->objects[objects->slots[i].value].origin].data.module)
            forget_if_unloaded(&objects->slots[i]);
    MapTable *sites = sites_by_caller.table;
    for (uint64_t i = 0; sites && i <= sites->mask; i++)
        if (sites->slots[i].value)
            forget_if_unloaded(&sites->slots[i]);
    registry_era++;
    registry_unlock();
    busy_end(busy);
}

/* A child's locks are copies, and so new ones, unless they were made to be shared. */
void registry_after_fork(void) {
    registry_unlock();
    registry_era++;
    MapTable *table = objects_by_address.table;
    for (uint64_t i = 0; table && i <= table->mask; i++)
        if (!shared->objects[table->slots[i].value].is_process_shared)
            table->slots[i].value = 0;
}

enum { MOST_PLACES = 1 + ORIGIN_FRAMES + 4 }; /* a lock, its frames, and the library's own */

/* Addresses to place in their modules. */
typedef struct {
    uintptr_t addresses[MOST_PLACES];
    const char *paths[MOST_PLACES];
    size_t count;
} Places;

static int place_in_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    Places *places = argument;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        for (size_t i = 0; part->p_type == PT_LOAD && i < places->count; i++) {
            uintptr_t offset = places->addresses[i] - module->dlpi_addr;
            if (!places->paths[i] && offset - part->p_vaddr < part->p_memsz) {
                places->paths[i] = module->dlpi_name;
                places->addresses[i] = offset;
            }
        }
    }
    return 0;
}

static const char *program_path(void) {
    static Module program;
    if (!program.path[0] &&
        readlink("/proc/thread-self/exe", program.path, sizeof program.path - 1) < 0)
        return "program";
    return program.path;
}

/* Two processes may add the same module twice, which does no harm. */
static Location location_of(const Places *places, size_t index) {
    const char *path = places->paths[index];
    if (!path)
        return (Location){0};
    path = *path ? path : program_path();
    uint32_t module = shared->module_count;
    while (module > 0 && strcmp(shared->modules[module].path, path) != 0)
        module--;
    if (module == 0) {
        module = shared_claim(&shared->module_count, MOST_MODULES);
        memcpy(shared->modules[module].path, path, strnlen(path, sizeof(Module) - 1));
    }
    return (Location){module, places->addresses[index]};
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *argument) {
    Places *places = argument;
    places->addresses[places->count++] = _Unwind_GetIP(frame);
    return places->count < COUNT_OF(places->addresses) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static uint32_t origin_of(const Places *places, bool was_made, const char *name) {
    Origin origin = {.was_made = was_made};
    if (name)
        strncpy(origin.name, name, sizeof origin.name - 1);
    else
        origin.data = location_of(places, 0);
    for (size_t i = 1, kept = 0; i < places->count && kept < ORIGIN_FRAMES; i++)
        if (places->paths[i] != places->paths[1]) /* which is this library */
            origin.frames[kept++] = location_of(places, i);
    uint64_t hash = origin_hash(&origin);
    uint32_t number = map_get(&origins_by_hash, hash);
    if (number == 0) {
        number = shared_claim(&shared->origin_count, MOST_ORIGINS);
        shared->origins[number] = origin;
        map_put(&origins_by_hash, hash, number);
    }
    return number;
}

static uint32_t store_object(uintptr_t address, uint32_t origin, bool is_new) {
    uint32_t object = map_get(&objects_by_address, address);
    if (object && is_new) {
        object = 0;
        registry_era++;
    }
    if (object == 0 && origin != 0) {
        object = shared_claim(&shared->object_count, MOST_OBJECTS);
        shared->objects[object].origin = origin;
    }
    map_put(&objects_by_address, address, object);
    return object;
}

/* The loader's lock is taken before ours, since its holder may be calling in. */
uint32_t registry_add_object(const volatile void *address, bool is_new, const char *name) {
    Busy busy = busy_begin();
    uint64_t began = clock_ticks();
    Places places = {.addresses = {(uintptr_t)address}, .count = 1};
    if (!name) {
        _Unwind_Backtrace(add_frame, &places);
        dl_iterate_phdr(place_in_module, &places);
    }
    registry_lock();
    uint32_t origin = origin_of(&places, is_new, name);
    uint32_t object = store_object((uintptr_t)address, origin, is_new);
    if (name && origin)
        shared->objects[object].origin = origin;
    registry_unlock();
    recorder_leave_out(began);
    busy_end(busy);
    return object;
}

uint32_t registry_add_site(const void *caller) {
    Busy busy = busy_begin();
    uint64_t began = clock_ticks();
    Places places = {.addresses = {(uintptr_t)caller}, .count = 1};
    dl_iterate_phdr(place_in_module, &places);
    registry_lock();
    uint32_t site = shared_claim(&shared->site_count, MOST_SITES);
    if (site)
        shared->sites[site] = location_of(&places, 0);
    map_put(&sites_by_caller, (uintptr_t)caller, site);
    registry_unlock();
    recorder_leave_out(began);
    busy_end(busy);
    return site;
}
