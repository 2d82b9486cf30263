/* A hash table from words to numbers, which any thread may read without a lock while one writes. */
#pragma once

#include "capture/preload/library/preload.h"

#pragma GCC visibility push(hidden)

typedef struct {
    _Atomic uint64_t key; /* never 0 */
    _Atomic uint32_t value;
} MapSlot;

typedef struct {
    uint64_t mask, used;
    MapSlot slots[];
} MapTable;

typedef struct {
    MapTable *_Atomic table;
} Map;

HOT_INLINE MapSlot *map_slot(MapTable *table, uint64_t key) {
    for (uint64_t probe = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;; probe++) {
        MapSlot *slot = &table->slots[probe & table->mask];
        uint64_t found = atomic_load_explicit(&slot->key, memory_order_acquire);
        if (LIKELY(found == key) || found == 0)
            return slot;
    }
}

/* Returns 0 if the key is absent. */
HOT_INLINE uint32_t map_get(Map *map, uint64_t key) {
    MapTable *table = atomic_load_explicit(&map->table, memory_order_acquire);
    if (UNLIKELY(!table))
        return 0;
    MapSlot *slot = map_slot(table, key);
    bool is_ours = atomic_load_explicit(&slot->key, memory_order_acquire) == key;
    return is_ours ? atomic_load_explicit(&slot->value, memory_order_acquire) : 0;
}

/* Does nothing if memory runs out. */
void map_put(Map *map, uint64_t key, uint32_t value);

#pragma GCC visibility pop
