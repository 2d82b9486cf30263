#include "base/number_map.h"

#include <stdlib.h>

#include "base/random.h"

static uint32_t *slot_for(const NumberMap *map, uint64_t key) {
    uint64_t probe = scramble(key);
    size_t mask = map->slot_count - 1;
    while (map->slots[probe & mask] && map->keys.items[map->slots[probe & mask] - 1] != key)
        probe++;
    return &map->slots[probe & mask];
}

static bool double_slots(NumberMap *map) {
    size_t count = map->slot_count ? 2 * map->slot_count : 64;
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->slot_count = count;
    for (uint32_t number = 0; number < map->keys.count; number++)
        *slot_for(map, map->keys.items[number]) = number + 1;
    return true;
}

uint32_t number_map_find(const NumberMap *map, uint64_t key) {
    return map->slots ? *slot_for(map, key) - 1 : NO_NUMBER;
}

uint32_t number_map_add(NumberMap *map, uint64_t key) {
    if (map->keys.count >= map->slot_count / 2 && !double_slots(map))
        return NO_NUMBER;
    uint32_t *slot = slot_for(map, key);
    if (*slot == 0 && ARRAY_PUSH(map->keys, key))
        *slot = (uint32_t)map->keys.count;
    return *slot - 1;
}

void number_map_free(NumberMap *map) {
    free(map->keys.items);
    free(map->slots);
    *map = (NumberMap){0};
}
