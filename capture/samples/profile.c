#include "capture/samples/profile.h"

#include <string.h>

#include "base/text.h"

const SampledAccess *profile_accesses(const Profile *profile, uint32_t first, uint32_t count) {
    return count <= MOST_ACCESSES && (size_t)first + count <= profile->access_room
               ? profile->accesses + first
               : NULL;
}

void profile_add(Profile *profile, uint32_t thread, uint64_t work, const ThreadSample *sample,
                 uint32_t thinned_lock) {
    History *history = profile->history;
    if (sample->is_landmark) {
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): they are pointers */
        PUSH_OR_FAIL(history, profile->landmarks, sample);
        return;
    }
    const HistoryThread *own = thread_at(history, thread);
    const SampledAccess *accesses =
        profile_accesses(profile, sample->first_access, sample->access_count);
    PUSH_OR_FAIL(history, profile->samples,
                 (PlacedSample){sample, thread, (uint32_t)own->events.count, own->work + work,
                                accesses, .access_count = accesses ? sample->access_count : 0,
                                thinned_lock});
}

static int compare_samples(const void *left, const void *right) {
    const PlacedSample *a = left;
    const PlacedSample *b = right;
    return a->thread != b->thread ? ORDER_OF(a->thread, b->thread) : ORDER_OF(a->taken, b->taken);
}

void profile_sort(Profile *profile) {
    ARRAY_SORT(profile->samples, compare_samples);
}

void profile_free(Profile *profile) {
    symbols_free(&profile->symbols);
    free(profile->samples.items);
    free(profile->landmarks.items);
    number_map_free(&profile->false_locks);
}

Location profile_locate(const ThreadSample *sample, uint64_t address) {
    const Mapping *mapping = mapping_in(sample, address);
    return mapping && mapping->sort == MAPS_MODULE && mapping->module < MOST_MODULES
               ? (Location){mapping->module, address - mapping->start + mapping->place}
               : (Location){0};
}

/* 0 if it was not kept, and so points nowhere of interest. */
static uint64_t stack_word(const ThreadSample *sample, uint64_t address) {
    for (uint32_t i = 0; i < sample->stack_count && i < MOST_STACK_WORDS; i++)
        if (sample->stack[i].address == address)
            return sample->stack[i].value;
    return 0;
}

static void locate_frames(const ThreadSample *sample, CallStack *stack) {
    for (stack->count = 0; stack->count < sample->stack_count && stack->count < DEEPEST_STACK;
         stack->count++)
        stack->frames[stack->count] = profile_locate(sample, sample->stack[stack->count].value);
}

void profile_unwind(Profile *profile, const ThreadSample *sample, CallStack *stack) {
    if (sample->is_unwound && sample->stack_count > 0) {
        locate_frames(sample, stack);
        return;
    }
    uint64_t stack_pointer = sample->stack_pointer;
    uint64_t frame_pointer = sample->frame_pointer;
    Location frame = profile_locate(sample, sample->pc + 1);
    for (stack->count = 0; stack->count < DEEPEST_STACK && (frame.module || stack->count == 0);) {
        stack->frames[stack->count++] = frame;
        FrameRule rule = symbols_find_frame(&profile->symbols, frame);
        if (!rule.is_known)
            return;
        stack_pointer =
            (rule.is_from_frame_pointer ? frame_pointer : stack_pointer) + (uint64_t)rule.size;
        if (rule.saved_frame_pointer)
            frame_pointer = stack_word(sample, stack_pointer + (uint64_t)rule.saved_frame_pointer);
        frame = profile_locate(sample, stack_word(sample, stack_pointer - sizeof(uint64_t)));
    }
}

static bool is_one_of(const Profile *profile, Location location, const char *const *patterns) {
    for (; location.module && *patterns; patterns++)
        if (matches_pattern(*patterns, file_name_of(profile->symbols.paths[location.module].path)))
            return true;
    return false;
}

bool is_openmp_module(const Profile *profile, Location location) {
    return is_one_of(profile, location, (const char *[]){"libgomp*", "libomp*", "libiomp*", NULL});
}

bool is_system_code(Profile *profile, Location location) {
    static const char *const patterns[] = {
        "libc.so*",   "libm.so*",     "libstdc++.so*", "libgcc_s*", "libc++*.so*",
        "ld-*",       "linux-vdso*",  "smpsim-*",      "libjvm.so", "libjli.so",
        "libjava.so", "libjimage.so", "libnio.so",     NULL};
    return is_one_of(profile, location, patterns) || is_openmp_module(profile, location) ||
           symbols_show_library(&profile->symbols, location);
}

Location profile_own_frame(Profile *profile, const ThreadSample *sample) {
    CallStack stack = {{profile_locate(sample, sample->pc + 1)}, .count = 1};
    if (is_system_code(profile, stack.frames[0]))
        profile_unwind(profile, sample, &stack);
    for (size_t i = 0; i < stack.count; i++)
        if (!is_system_code(profile, stack.frames[i]))
            return stack.frames[i];
    return stack.frames[0];
}
