#include "capture/samples/profile.h"

#include <string.h>

#include "base/text.h"
#include "capture/arch/sizes.h"

enum { REPEATS_OF_A_SPIN = 2 };

/* A regular expression compiles to far less than this, and a language's runtime maps more. */
enum { LEAST_MANAGED_BYTES = 1 << 20 };

/* The entry of `array` for a key, added as zeros if it is new; NULL if memory runs out. */
#define ENTRY_FOR(profile, numbers, array, key)                                                    \
    entry_for(profile, &(numbers), key, &(array).items, &(array).count, &(array).capacity,         \
              sizeof *(array).items)

static void *entry_for(Profile *profile, NumberMap *numbers, uint64_t key, void *items,
                       size_t *count, size_t *capacity, size_t size) {
    uint32_t number = profile->has_failed ? NO_NUMBER : number_map_add(numbers, key);
    profile->has_failed =
        number == NO_NUMBER || (number == *capacity && !array_grow(items, capacity, size));
    if (profile->has_failed)
        return NULL;
    char *first;
    memcpy(&first, items, sizeof first);
    if (number == *count)
        memset(first + (*count)++ * size, 0, size);
    return first + number * size;
}

static const MappedRange *mapping_at(Profile *profile, pid_t id, uint64_t address) {
    SampledProcess *process =
        ENTRY_FOR(profile, profile->process_numbers, profile->processes, (uint64_t)id);
    if (!process)
        return NULL;
    if (!memory_map_find(&process->map, address) && process->read_in_round <= profile->round) {
        process->read_in_round = profile->round + 1;
        profile->has_failed = !memory_map_read(&process->map, id, &profile->modules);
    }
    return memory_map_find(&process->map, address);
}

static CodePoint *point_at(Profile *profile, pid_t process, uint64_t address) {
    size_t known = profile->points.count;
    CodePoint *point = ENTRY_FOR(profile, profile->point_numbers, profile->points,
                                 scramble((uint64_t)process) + address);
    if (!point || profile->points.count == known)
        return point;
    const MappedRange *mapping = mapping_at(profile, process, address);
    if (mapping && mapping->module) {
        point->location = (Location){mapping->module, address - mapping->bias};
        const char *path = names_text(&profile->modules, mapping->module - 1);
        point->is_recorders = strcmp(file_name_of(path), "smpsim-preload.so") == 0;
    }
    point->reads_clock = mapping && mapping->is_vdso;
    point->is_managed =
        mapping && !mapping->module && mapping->end - mapping->start >= LEAST_MANAGED_BYTES;
    uint8_t code[CODE_BEFORE + CODE_AFTER];
    if (read_process_memory(process, address - CODE_BEFORE, code, sizeof code))
        point->instruction = instruction_near(code, address);
    return point;
}

static uint64_t line_at(Profile *profile, pid_t process, uint64_t address) {
    const MappedRange *mapping = mapping_at(profile, process, address);
    return mapping && mapping->place
               ? mapping->place + (address - mapping->start) / LINE_BYTES * LINE_BYTES
               : scramble((uint64_t)process) + address / LINE_BYTES;
}

/* A loop that gets anywhere changes some register. */
static bool is_stuck(SampledThread *thread, const uint64_t *registers) {
    uint64_t hash = 0;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        hash = i == REGISTER_IP ? hash : scramble(hash + registers[i]);
    thread->repeats = hash == thread->registers ? thread->repeats + 1 : 0;
    thread->registers = hash;
    return thread->repeats >= REPEATS_OF_A_SPIN;
}

void profile_add_sample(Profile *profile, pid_t process, pid_t id, const uint64_t *registers) {
    CodePoint *point = point_at(profile, process, registers[REGISTER_IP]);
    if (!point || point->is_recorders)
        return;
    Touch touch = {0, registers[REGISTER_DI], id, (uint32_t)(point - profile->points.items)};
    SampledThread *thread =
        ENTRY_FOR(profile, profile->thread_numbers, profile->threads, (uint64_t)id);
    uint32_t *visits = ENTRY_FOR(profile, profile->visit_numbers, profile->visits,
                                 key_of_pair((uint32_t)id, touch.point));
    if (!thread || !visits)
        return;
    ++*visits;
    thread->samples++;
    profile->samples++;
    profile->managed_samples += point->is_managed;
    /* In the middle of reading the clock, the registers are the same every time. */
    bool spins = !point->reads_clock &&
                 (is_stuck(thread, registers) || point->instruction.sort == INSTRUCTION_PAUSE);
    point->samples++;
    point->spins += spins;
    if (point->instruction.sort == INSTRUCTION_ATOMIC) {
        touch.address = operand_address(point->instruction, registers);
        touch.line = line_at(profile, process, touch.address);
        profile->has_failed |= !ARRAY_PUSH(profile->atomics, touch);
    } else if (spins) {
        profile->has_failed |= !ARRAY_PUSH(profile->spins, touch);
    }
}

void profile_add_wait(Profile *profile, pid_t process, uint64_t address) {
    CodePoint *point = point_at(profile, process, address);
    if (point)
        point->waits++;
}

void profile_free(Profile *profile) {
    for (size_t i = 0; i < profile->processes.count; i++)
        free(profile->processes.items[i].map.items);
    names_free(&profile->modules);
    number_map_free(&profile->point_numbers);
    number_map_free(&profile->thread_numbers);
    number_map_free(&profile->process_numbers);
    number_map_free(&profile->visit_numbers);
    free(profile->points.items);
    free(profile->threads.items);
    free(profile->processes.items);
    free(profile->visits.items);
    free(profile->atomics.items);
    free(profile->spins.items);
    *profile = (Profile){0};
}
