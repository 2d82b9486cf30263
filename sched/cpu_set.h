/* A set of CPUs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/limits.h"
#include "sim/topology.h"

typedef struct {
    uint64_t occupied_words; /* a bit for each word that is not zero */
    uint64_t words[MAX_CPUS / 64];
} CpuSet;

_Static_assert(MAX_CPUS <= 64 * 64, "one summary word covers the set");

static inline void cpu_set_add(CpuSet *set, uint32_t cpu) {
    set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
    set->occupied_words |= UINT64_C(1) << cpu / 64;
}

static inline void cpu_set_remove(CpuSet *set, uint32_t cpu) {
    set->words[cpu / 64] &= ~(UINT64_C(1) << cpu % 64);
    if (set->words[cpu / 64] == 0)
        set->occupied_words &= ~(UINT64_C(1) << cpu / 64);
}

static inline bool cpu_set_has(const CpuSet *set, uint32_t cpu) {
    return set->words[cpu / 64] >> cpu % 64 & 1;
}

/* The first member from `start` on, wrapping round; NO_CPU if the set is empty. */
static inline uint32_t cpu_set_next(const CpuSet *set, uint32_t start) {
    uint64_t rest_of_word = set->words[start / 64] >> start % 64;
    if (rest_of_word)
        return start + (uint32_t)__builtin_ctzll(rest_of_word);
    if (!set->occupied_words)
        return NO_CPU;
    uint64_t later_words = set->occupied_words & (~UINT64_C(1) << start / 64);
    uint32_t word = (uint32_t)__builtin_ctzll(later_words ? later_words : set->occupied_words);
    return word * 64 + (uint32_t)__builtin_ctzll(set->words[word]);
}
