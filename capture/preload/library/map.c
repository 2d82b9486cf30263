#include "capture/preload/library/map.h"

#include <sys/mman.h>

static void store(MapTable *table, uint64_t key, uint32_t value) {
    MapSlot *slot = map_slot(table, key);
    table->used += slot->key == 0;
    slot->value = value;
    slot->key = key;
}

/* The old table stays mapped, since a reader may still be in it. */
static MapTable *grow(MapTable *old) {
    uint64_t size = old ? 4 * (old->mask + 1) : 1024;
    MapTable *table = mmap(NULL, sizeof *table + size * sizeof(MapSlot), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return NULL;
    table->mask = size - 1;
    for (uint64_t i = 0; old && i <= old->mask; i++)
        if (old->slots[i].value)
            store(table, old->slots[i].key, old->slots[i].value);
    return table;
}

void map_put(Map *map, uint64_t key, uint32_t value) {
    MapTable *table = map->table;
    if (!table || table->used > table->mask / 2)
        table = grow(table);
    if (!table)
        return;
    store(table, key, value);
    map->table = table;
}
