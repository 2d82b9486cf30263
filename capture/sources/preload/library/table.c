/* The table is a row of ever larger levels, and a key takes the first free slot in its bucket of
 * any. So it never has to grow or move, and a few keys touch only a few pages. */
#include "capture/sources/preload/library/table.h"

enum { BUCKET_SLOTS = 8 };

static const uint8_t LEVEL_BITS[] = {12, 15, 18, 21, 23}; /* as TABLE_SLOTS has them */

static TableSlot *find_slot(uint64_t key, bool claims) {
    TableSlot *level = shared->table;
    for (size_t i = 0; i < COUNT_OF(LEVEL_BITS); level += (size_t)1 << LEVEL_BITS[i++]) {
        TableSlot *bucket = level + (key >> (64 - LEVEL_BITS[i])) / BUCKET_SLOTS * BUCKET_SLOTS;
        for (TableSlot *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
            uint64_t found = atomic_load_explicit(&slot->key, memory_order_relaxed);
            if (found == 0 && !claims)
                return NULL;
            if ((found == 0 && atomic_compare_exchange_strong(&slot->key, &found, key)) ||
                found == key)
                return slot;
        }
    }
    shared->lost_events += claims;
    return NULL;
}

uint32_t table_get(uint64_t key) {
    const TableSlot *slot = find_slot(key, false);
    return slot ? atomic_load_explicit(&slot->value, memory_order_acquire) : 0;
}

void table_put(uint64_t key, uint32_t value) {
    TableSlot *slot = find_slot(key, value != 0);
    if (slot)
        atomic_store_explicit(&slot->value, value, memory_order_release);
}

uint32_t table_replace(uint64_t key, uint32_t old, uint32_t value) {
    TableSlot *slot = find_slot(key, true);
    return !slot || atomic_compare_exchange_strong(&slot->value, &old, value) ? value : old;
}
