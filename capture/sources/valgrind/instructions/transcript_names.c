/* The trace's symbols for code, and the origins from which locks get their names. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/names/naming.h"
#include "capture/sources/valgrind/instructions/transcript.h"

void learn_module(Transcript *transcript, const WireMessage *message) {

    const WireModule *module = &transcript->attachment.module;
    const char *file = file_name_of(module->path);
    ModuleRange mapping = {
        message->a, message->b, module->bias,
        transcript->module_count + 1 < MOST_MODULES ? ++transcript->module_count : 0,
        matches_pattern("libc.so.*", file) || matches_pattern("ld-linux*", file)};
    /* The loader, and so the recorder, knows a library by its link. */
    char *path = transcript->modules[mapping.module].path;
    snprintf(path, sizeof(Module), "%.*s%s", (int)(file - module->path), module->path,
             module->soname);
    if (!module->soname[0] || access(path, R_OK) != 0)
        memcpy(path, module->path, sizeof(Module) - 1);
    transcript->history->has_failed |= !ARRAY_PUSH(transcript->mappings, mapping);
}

static ModuleRange mapping_of(const Transcript *transcript, uint64_t address) {
    for (size_t i = transcript->mappings.count; i-- > 0;) {
        ModuleRange mapping = transcript->mappings.items[i];
        if (mapping.start <= address && address < mapping.end)
            return mapping;
    }
    return (ModuleRange){0};
}

bool is_in_glibc(const Transcript *transcript, uint64_t address) {
    return mapping_of(transcript, address).is_glibc;
}

static Location location_of(const Transcript *transcript, uint64_t address) {
    ModuleRange mapping = mapping_of(transcript, address);
    return (Location){mapping.module, mapping.module ? address - mapping.bias : 0};
}

static bool is_undeclared(Transcript *transcript, uint64_t address) {
    size_t known = transcript->declared_code.keys.count;
    uint32_t number = number_map_add(&transcript->declared_code, address | transcript->program_tag);
    transcript->history->has_failed |= number == NO_NUMBER;
    return number == known;
}

static void declare(Transcript *transcript, uint64_t start, uint64_t size, const char *name) {
    transcript->history->has_failed |= !name;
    if (name)
        trace_write(&transcript->spool,
                    (Record){RECORD_SYMBOL, name, .address = start, .count = size});
}

void declare_routine(Transcript *transcript, const Routine *routine, uint64_t entry) {
    static const LockRole roles[] = {[DOES_ACQUIRE] = ROLE_ACQUIRE,
                                     [DOES_ACQUIRE_SHARED] = ROLE_ACQUIRE_SHARED,
                                     [DOES_RELEASE] = ROLE_RELEASE,
                                     [DOES_WAIT] = ROLE_WAIT};
    if (!is_undeclared(transcript, entry))
        return;
    const char *name =
        make_presentable(arena_format(&transcript->history->arena, "%s", routine->name));
    Symbol symbol = symbols_find_data(&transcript->symbols, location_of(transcript, entry));
    declare(transcript, entry | transcript->program_tag, symbol.size, name);
    if (name)
        trace_write(&transcript->spool,
                    (Record){RECORD_ROUTINE, name, .detail = ROLE_NAMES[roles[routine->effect]]});
}

/* The symbol covers just the call's end and what follows it, so a stripped caller has one too. */
void declare_caller(Transcript *transcript, uint64_t return_address) {
    if (is_undeclared(transcript, return_address - 1))
        declare(transcript, (return_address - 1) | transcript->program_tag, 2,
                name_caller(&transcript->symbols, location_of(transcript, return_address)));
}

uint32_t origin_of_lock(Transcript *transcript, uint64_t address, bool was_made) {
    const WireCall *call = &current_thread(transcript)->call;
    Origin origin = {.was_made = was_made};
    origin_set_name(&origin, call->name);
    for (size_t i = 0; !origin.name[0] && i < ORIGIN_FRAMES; i++)
        origin.frames[i] = location_of(transcript, call->frames[i]);
    if (!origin.name[0])
        origin.data = location_of(transcript, address);
    uint32_t number = number_map_add(&transcript->origin_hashes, origin_hash(&origin)) + 1;
    bool is_kept = number > 0 &&
                   (number < transcript->origins.count || ARRAY_PUSH(transcript->origins, origin));
    transcript->history->has_failed |= !is_kept;
    return is_kept ? number : 0;
}

/* The tracer only sends the frames of a lock's first release. */
void note_release(Transcript *transcript, uint32_t origin) {
    const WireCall *call = &current_thread(transcript)->call;
    Location *frames = transcript->origins.items[origin].release_frames;
    for (size_t i = frames[0].module || !call->frames[1] ? ORIGIN_FRAMES : 0; i < ORIGIN_FRAMES;
         i++)
        frames[i] = location_of(transcript, call->frames[i]);
}
