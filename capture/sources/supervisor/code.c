#include "capture/sources/supervisor/code.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "capture/launch/executable.h"
#include "capture/sources/supervisor/threads.h"

/* No program has addresses here. */
static const Mapping LISTED = {UINT64_C(0xfe) << 56, UINT64_C(0xff) << 56, 0, LISTED_MODULE,
                               MAPS_MODULE};

bool code_open(CodeIndex *index, Observation *observation) {
    static const Origin no_origin;
    static const Location no_site;
    History *history = &observation->history;
    *index = (CodeIndex){history, &observation->profile, &observation->profile.symbols,
                         ARENA_NEW(&history->arena, Module, MOST_MODULES), .module_count = 1};
    observation_set_places(observation,
                           (ProgramPlaces){index->modules, &no_origin, &no_site, 1, 1});
    return index->modules;
}

void code_close(CodeIndex *index) {
    number_map_free(&index->keys);
    free(index->places.items);
}

/* 0 if there is no room. */
static uint32_t module_named(CodeIndex *index, const char *path) {
    uint32_t number = 1;
    while (number < index->module_count && strcmp(index->modules[number].path, path) != 0)
        number++;
    if (number == LISTED_MODULE)
        return 0;
    if (number == index->module_count)
        snprintf(index->modules[index->module_count++].path, sizeof index->modules->path, "%s",
                 path);
    return number;
}

/* A module's own headers say how far it reaches, with the variables that its file leaves out. */
static bool measure_module(Tracee *thread, Mapping *mapping) {
    Elf64_Ehdr header;
    Elf64_Phdr parts[32];
    if (!thread_read(thread, mapping->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > COUNT_OF(parts) ||
        !thread_read(thread, mapping->start + header.e_phoff, parts,
                     header.e_phnum * sizeof *parts))
        return false;
    uint64_t end = 0;
    mapping->place = UINT64_MAX;
    for (const Elf64_Phdr *part = parts; part < parts + header.e_phnum; part++) {
        if (part->p_type == PT_LOAD) {
            mapping->place = sooner_of(mapping->place, part->p_vaddr - part->p_offset);
            end = later_of(end, part->p_vaddr + part->p_memsz);
        }
    }
    mapping->end = mapping->start + end - mapping->place;
    return end > 0;
}

/* The JVM has been loaded by the time it starts a thread. */
static void find_runtime(CodeIndex *index, Tracee *thread) {
    Process *process = thread->process;
    process->knows_runtime = process->threads > 1;
    process->knows_language = true;
    for (size_t i = 0; i < process->mappings.count; i++) {
        const Mapping *module = &process->mappings.items[i];
        const char *path = index->modules[module->module].path;
        if (process->knows_runtime && strcmp(file_name_of(path), "libjvm.so") == 0)
            process->jvm = jvm_open(index->symbols, thread, module);
    }
    char program[32];
    snprintf(program, sizeof program, "/proc/%d/exe", thread->id);
    process->is_go = executable_at(program).is_go;
}

/* As in "400000-401000 r-xp 00000000 fd:01 1234   /bin/program". */
static void add_range(CodeIndex *index, Tracee *thread, char *line) {
    Mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    const char *rights = line + 1;
    uint64_t offset = strtoull(line + strlen(" rwxp"), &line, 16);
    uint64_t file = strtoull(strchrnul(line + 1, ' '), &line, 10);
    char *path = line + strspn(line, " ");
    path[strcspn(path, "\n")] = '\0';
    if (rights[1] == 'w' && rights[3] == 's') {
        mapping.place = scramble(file) / SMALLEST_PAGE_BYTES * SMALLEST_PAGE_BYTES + offset;
        mapping.sort = MAPS_SHARED;
    } else if (offset != 0 || *path != '/' || !measure_module(thread, &mapping) ||
               !(mapping.module = module_named(index, path))) {
        return;
    }
    PUSH_OR_FAIL(index->history, thread->process->mappings, mapping);
}

static void read_mappings(CodeIndex *index, Tracee *thread) {
    char line[2 * sizeof index->modules->path];
    snprintf(line, sizeof line, "/proc/%d/maps", thread->id);
    FILE *ranges = fopen(line, "re");
    thread->process->has_new_mappings = false;
    thread->process->mappings.count = 0;
    while (ranges && fgets(line, sizeof line, ranges))
        if (strspn(line, "0123456789abcdef-") > 8)
            add_range(index, thread, line);
    if (ranges)
        fclose(ranges);
}

void code_refresh(CodeIndex *index, Tracee *thread) {
    const Process *process = thread->process;
    if (process->has_new_mappings)
        read_mappings(index, thread);
    if (!process->knows_language || (!process->knows_runtime && process->threads > 1))
        find_runtime(index, thread);
}

static const Mapping *mapping_at(const Process *process, uint64_t address) {
    size_t low = 0;
    for (size_t high = process->mappings.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (process->mappings.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (address >= LISTED.start && address < LISTED.end)
        return &LISTED;
    return low > 0 && address < process->mappings.items[low - 1].end
               ? &process->mappings.items[low - 1]
               : NULL;
}

void code_add_mapping(const Process *process, ThreadSample *sample, uint64_t address) {
    const Mapping *mapping = mapping_at(process, address);
    if (mapping && sample->mapping_count < MOST_MAPPINGS && !mapping_in(sample, address))
        sample->mappings[sample->mapping_count++] = *mapping;
}

static uint64_t list_calls(CodeIndex *index, const Symbol *calls, size_t count) {
    Symbol *copy = ARENA_NEW(&index->history->arena, Symbol, count);
    uint64_t address =
        LISTED.start + index->symbols->listed.count * LISTED_BYTES + LISTED_BYTES / 2;
    if ((index->history->has_failed |= !copy))
        return 0;
    PUSH_OR_FAIL(index->history, index->symbols->listed,
                 (ListedPlace){memcpy(copy, calls, count * sizeof *copy), count});
    return address;
}

static AtomicsSort atomics_in(const InlineChain *chain) {
    AtomicsSort atomics = ATOMICS_UNKNOWN;
    for (size_t i = 0; i < chain->count && atomics == ATOMICS_UNKNOWN; i++)
        atomics = runtime_atomics_in(chain->calls[i].name);
    return atomics;
}

static CodePlace place_in_java(CodeIndex *index, Tracee *thread, uint64_t address) {
    JavaCode code;
    jvm_find_code(thread->process->jvm, thread, address - 1, &code);
    if (code.sort == JAVA_NONE)
        return (CodePlace){address, .is_library = true};
    uint64_t listed = list_calls(index, code.chain.calls, code.chain.count);
    return (CodePlace){
        listed,
        {code.frame_bytes > 0, false, code.frame_bytes, .saved_frame_pointer = -16},
        code.sort,
        runtime_task_in(code.chain.calls[0].name),
        .is_code = true,
        symbols_show_library(index->symbols, (Location){LISTED_MODULE, listed - LISTED.start}),
        .atomics = atomics_in(&code.chain),
        .is_profiled = code.is_profiled};
}

static CodePlace study_place(CodeIndex *index, Tracee *thread, uint64_t address) {
    const Mapping *mapping = mapping_at(thread->process, address - 1);
    if (!mapping || !mapping->module)
        return thread->process->jvm ? place_in_java(index, thread, address)
                                    : (CodePlace){address, .is_library = true};
    Location location = {mapping->module, address - mapping->start + mapping->place};
    InlineChain chain = {
        {symbols_find_data(index->symbols, (Location){location.module, location.offset - 1})},
        .count = 1};
    if (thread->process->is_go)
        symbols_find_call(index->symbols, location, &chain);
    Symbol routine = chain.calls[chain.count - 1];
    return (CodePlace){address,
                       symbols_find_frame(index->symbols, location),
                       JAVA_NONE,
                       runtime_task_in(routine.name),
                       true,
                       is_system_code(index->profile, location),
                       .atomics = atomics_in(&chain)};
}

/* NULL if memory runs out. One that is new is known as 0. */
static CodePlace *place_with_key(CodeIndex *index, uint64_t key) {
    uint32_t number = number_map_add(&index->keys, key);
    index->history->has_failed |= number == NO_NUMBER;
    if (number == index->places.count)
        PUSH_OR_FAIL(index->history, index->places, (CodePlace){0});
    return index->history->has_failed ? NULL : &index->places.items[number];
}

CodePlace code_at(CodeIndex *index, Tracee *thread, uint64_t address) {
    CodePlace *place = place_with_key(index, scramble(thread->process->image) + address);
    if (place && !place->known_as)
        *place = study_place(index, thread, address);
    return place ? *place : (CodePlace){0};
}

CodePlace code_of_method(CodeIndex *index, Tracee *thread, uint64_t method, uint64_t bytecode) {
    CodePlace *place =
        place_with_key(index, scramble(scramble(thread->process->image) + method) + bytecode);
    if (place && !place->known_as) {
        Symbol found = jvm_find_method(thread->process->jvm, thread, method, bytecode);
        place->known_as = found.name ? list_calls(index, &found, 1) : 0;
        place->task = runtime_task_in(found.name);
    }
    return place ? *place : (CodePlace){0};
}

uint64_t code_named(CodeIndex *index, const char *name) {
    CodePlace *place = place_with_key(index, hash_text(name));
    if (place && !place->known_as)
        place->known_as = list_calls(index, &(Symbol){.name = name}, 1);
    return place ? place->known_as : 0;
}
