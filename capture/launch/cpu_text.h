/* Sets of CPUs as /proc and /sys spell them. The library uses this too, so it has no stdio. Each
 * function writes at `text`, and returns where it stopped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/limits.h"

typedef struct {
    uint64_t words[MAX_CPUS / 64];
} Affinity;

/* Room for any list or mask, with its line ending. */
enum { CPU_TEXT_BYTES = 4 * MAX_CPUS };

static inline bool affinity_has(const Affinity *affinity, size_t cpu) {
    return cpu < MAX_CPUS && (affinity->words[cpu / 64] >> cpu % 64 & 1);
}

static inline void affinity_add(Affinity *affinity, size_t cpu) {
    affinity->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

static inline char *spell_number(char *text, size_t number) {
    if (number >= 10)
        text = spell_number(text, number / 10);
    *text = (char)('0' + number % 10);
    return text + 1;
}

/* As "0-3,8", and a line ending. */
static inline char *spell_cpu_list(char *text, const Affinity *cpus) {
    const char *start = text;
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++) {
        bool follows_one = affinity_has(cpus, cpu - 1);
        if (!affinity_has(cpus, cpu) || (follows_one && affinity_has(cpus, cpu + 1)))
            continue;
        if (text > start)
            *text++ = follows_one ? '-' : ',';
        text = spell_number(text, cpu);
    }
    *text = '\n';
    return text + 1;
}

/* As "1,0000010f" on a machine with 33 to 36 CPUs, and a line ending. */
static inline char *spell_cpu_mask(char *text, const Affinity *cpus, size_t machine_cpus) {
    for (size_t digit = (machine_cpus + 3) / 4; digit-- > 0;) {
        *text++ = "0123456789abcdef"[cpus->words[digit / 16] >> digit % 16 * 4 & 15];
        if (digit % 8 == 0)
            *text++ = digit > 0 ? ',' : '\n';
    }
    return text;
}
