#include "capture/sources/preload/library/places.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "capture/sources/preload/library/recorder.h"
#include "capture/sources/preload/library/table.h"
#include "capture/sources/preload/library/unwind.h"

/* Members of a static array that one call stack makes. The rest share one origin. */
enum { MOST_MEMBERS = 1024 };

static uint32_t program_module;

/* An entry is filled before its number is published. If two threads race, one entry goes unused. */
uint32_t module_named(const char *path) {
    uint64_t key = table_key(KEY_PATH, 0, hash_text(path));
    uint32_t module = table_get(key);
    if (module || !(module = shared_claim(&shared->module_count, MOST_MODULES)))
        return module;
    memcpy(shared->modules[module].path, path, strnlen(path, sizeof(Module) - 1));
    return table_replace(key, 0, module);
}

/* smpsim opens it later, and from another folder. The far end of the side stack is free to build
 * in. */
static uint32_t module_loaded_as(const char *name) {
    if (!*name && program_module)
        return program_module;
    if (*name == '/')
        return module_named(name);
    char *path = this_thread.lane->side_stack;
    /* Valgrind answers for the program only by the older name. */
    const char *link = *name             ? "/proc/thread-self/cwd"
                       : shared->is_deep ? "/proc/self/exe"
                                         : "/proc/thread-self/exe";
    long length = RAW_CALL(readlinkat, AT_FDCWD, link, path, sizeof(Module) - 2);
    if (length <= 0)
        return module_named(*name ? name : "program");
    if (*name)
        path[length++] = '/';
    *(char *)mempcpy(path + length, name, strnlen(name, sizeof(Module))) = '\0';
    return module_named(path);
}

void places_init(void) {
    program_module = module_loaded_as("");
}

static uint64_t key_in_era(KeySort sort, uintptr_t subject) {
    return process_key(sort, subject + ((uint64_t)process.era << 48));
}

/* Unlike dladdr, _dl_find_object takes no lock. */
Location location_of(uintptr_t address) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) /* NOLINT(performance-no-int-to-ptr) */
        return (Location){0};
    uint64_t key = key_in_era(KEY_LOADED_MODULE, (uintptr_t)found.dlfo_link_map);
    uint32_t module = table_get(key);
    if (!module)
        table_put(key, module = module_loaded_as(found.dlfo_link_map->l_name));
    return (Location){module, module ? address - found.dlfo_link_map->l_addr : 0};
}

static uint32_t site_at(Location location) {
    uint64_t key = table_key(KEY_LOCATION, location.module, location.offset);
    uint32_t site = table_get(key);
    if (site || !(site = shared_claim(&shared->site_count, MOST_SITES)))
        return site;
    shared->sites[site] = location;
    return table_replace(key, 0, site);
}

uint32_t site_of(uintptr_t address) {
    uint64_t key = key_in_era(KEY_CALLER, address);
    uint32_t site = table_get(key);
    if (!site)
        table_put(key, site = site_at(location_of(address)));
    return site;
}

RecentCall *places_learn_call(RecentCall *call, const void *caller) {
    Busy busy = own_work_begin();
    *call = (RecentCall){caller, site_of((uintptr_t)caller), .era = process.era};
    own_work_end(busy);
    return call;
}

static uint32_t number_of(const Origin *draft) {
    uint64_t key = table_key(KEY_ORIGIN, 0, origin_hash(draft));
    uint32_t origin = table_get(key);
    if (origin || !(origin = shared_claim(&shared->origin_count, MOST_ORIGINS)))
        return origin;
    shared->origins[origin] = *draft;
    return table_replace(key, 0, origin);
}

static uint32_t number_of_static(Origin *draft) {
    uint32_t origin = table_get(table_key(KEY_ORIGIN, 0, origin_hash(draft)));
    if (origin)
        return origin;
    uint64_t stack = origin_hash_of_frames(draft, 0);
    uint32_t members = table_get(table_key(KEY_MEMBER_COUNT, 0, stack));
    if (members >= MOST_MEMBERS)
        return table_get(table_key(KEY_OTHER_MEMBERS, 0, stack));
    draft->stands_for_many = members + 1 == MOST_MEMBERS;
    origin = number_of(draft);
    if (draft->stands_for_many)
        table_put(table_key(KEY_OTHER_MEMBERS, 0, stack), origin);
    table_put(table_key(KEY_MEMBER_COUNT, 0, stack), members + 1);
    return origin;
}

uint32_t origin_of_lock(const volatile void *lock, const void *caller, bool is_being_made) {
    Lane *lane = this_thread.lane;
    Origin *draft = &lane->draft;
    draft->was_made = is_being_made;
    draft->name[0] = '\0';
    draft->data = location_of((uintptr_t)lock);
    unwind_from(caller, draft->frames);
    draft->stands_for_many = false;
    uint32_t origin = draft->data.module ? number_of_static(draft) : number_of(draft);
    if (origin && !is_being_made && !shared->origins[origin].release_frames[0].module) {
        lane->first_hold_count %= FIRST_HOLDS; /* forgets those that are never released */
        lane->first_holds[lane->first_hold_count++] = (FirstHold){lock, origin};
    }
    return origin;
}

uint32_t origin_named(const char *name) {
    Origin *draft = memset(&this_thread.lane->draft, 0, sizeof(Origin));
    origin_set_name(draft, name);
    return number_of(draft);
}

void origin_note_release(const volatile void *lock, const void *caller) {
    Lane *lane = this_thread.lane;
    for (uint32_t i = 0; i < lane->first_hold_count; i++) {
        if (lane->first_holds[i].lock != lock)
            continue;
        Busy busy = own_work_begin();
        unwind_from(caller, shared->origins[lane->first_holds[i].origin].release_frames);
        lane->first_holds[i] = lane->first_holds[--lane->first_hold_count];
        own_work_end(busy);
    }
}
