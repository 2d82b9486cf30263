/* Gives each distinct 64-bit key, such as an address, a small number, in order of first appearance.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define NO_NUMBER UINT32_MAX

typedef struct {
    ARRAY(uint64_t) keys; /* by number */
    uint32_t *slots;      /* open addressing; a key's number plus one */
    size_t slot_count;
} NumberMap;

/* Returns NO_NUMBER if the key is absent. */
uint32_t number_map_find(const NumberMap *map, uint64_t key);

/* Returns NO_NUMBER if memory runs out. */
uint32_t number_map_add(NumberMap *map, uint64_t key);

void number_map_free(NumberMap *map);

static inline uint64_t key_of_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}
