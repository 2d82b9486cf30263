/* Reads the kernel's own data out of the guest's memory. */
#include <string.h>

#include "capture/sources/qemu/plugin/plugin.h"

enum { PAGE_SHIFT = 12, PAGE_STRUCT_BYTES = 64, PAGE_HEAD_OFFSET = 8 };
enum { ENTRY_IS_PRESENT = 1, ENTRY_IS_HUGE = 128 };

static uint64_t read_physical(uint64_t address) {
    uint64_t value = 0;
    if (address <= GUEST_RAM_BYTES - sizeof value)
        memcpy(&value, guest_ram + address, sizeof value);
    return value;
}

/* Returns an address beyond the memory if there is none. */
static uint64_t physical_address_of(uint64_t address) {
    if (address - DIRECT_MAP < GUEST_RAM_BYTES)
        return address - DIRECT_MAP;
    uint64_t table = kernel_log->layout.page_table - KERNEL_TEXT;
    for (int shift = 39;; shift -= 9) {
        uint64_t entry = read_physical(table + (address >> shift & 511) * sizeof entry);
        if (!(entry & ENTRY_IS_PRESENT))
            return GUEST_RAM_BYTES;
        table = entry & UINT64_C(0xffffffffff000);
        uint64_t within = (UINT64_C(1) << shift) - 1;
        if (shift == PAGE_SHIFT || (entry & ENTRY_IS_HUGE))
            return (table & ~within) | (address & within);
    }
}

uint64_t guest_read(uint64_t address) {
    return read_physical(physical_address_of(address));
}

/* The scheduler brings a queue's clock up to date whenever a task joins or leaves it. */
uint64_t guest_clock(void) {
    const KernelLayout *layout = &kernel_log->layout;
    uint64_t latest = 0;
    for (uint32_t cpu = 0; cpu < kernel_log->cpu_count; cpu++) {
        uint64_t clock =
            guest_read(kernel_log->cpu_offsets[cpu] + layout->run_queues + layout->queue_clock);
        latest = clock > latest ? clock : latest;
    }
    return latest;
}

/* The `struct page` of the first page in the block that holds this address. A later page
 * has an odd number there: the first's address plus one, or from Linux 7.1 a mask that gives it. */
static uint64_t head_page_of(uint64_t address) {
    uint64_t page = PAGE_STRUCTS + ((address - DIRECT_MAP) >> PAGE_SHIFT) * PAGE_STRUCT_BYTES;
    uint64_t head = guest_read(page + PAGE_HEAD_OFFSET);
    if (!(head & 1))
        return page;
    return kernel_log->layout.tails_have_masks ? page & head : head - 1;
}

static uint64_t cache_named_by(uint64_t page) {
    return guest_read(page + kernel_log->layout.page_cache);
}

/* Releases of Linux mark a slab's pages differently, but every cache comes from one cache. */
static bool is_cache(uint64_t address) {
    return address - DIRECT_MAP < GUEST_RAM_BYTES &&
           cache_named_by(head_page_of(address)) == guest_read(kernel_log->layout.cache_of_caches);
}

static bool describe_cache(uint64_t address, SlabCache *cache) {
    uint64_t name = guest_read(address + kernel_log->layout.cache_name);
    for (size_t i = 0; i + 1 < sizeof cache->name; i++)
        cache->name[i] = (char)guest_read(name + i);
    cache->size = (uint32_t)guest_read(address + kernel_log->layout.cache_size);
    cache->link = (uint32_t)guest_read(address + kernel_log->layout.cache_link);
    return cache->size > 0;
}

/* Returns 0 if it is no cache. A number is its slot in the table. */
static uint16_t number_of_cache(uint64_t address) {
    static uint64_t addresses[MOST_SLAB_CACHES];
    size_t slot = address / LINE_BYTES % (MOST_SLAB_CACHES - 1) + 1;
    while (addresses[slot] && addresses[slot] != address)
        slot = slot % (MOST_SLAB_CACHES - 1) + 1;
    if (addresses[slot])
        return (uint16_t)slot;
    if (kernel_log->cache_count + 2 >= MOST_SLAB_CACHES || !is_cache(address) ||
        !describe_cache(address, &kernel_log->caches[slot]))
        return 0;
    kernel_log->cache_count++;
    addresses[slot] = address;
    return (uint16_t)slot;
}

void find_slab_object(KernelEntry *entry) {
    if (entry->address - DIRECT_MAP >= GUEST_RAM_BYTES)
        return;
    uint64_t page = head_page_of(entry->address);
    uint64_t start = DIRECT_MAP + ((page - PAGE_STRUCTS) / PAGE_STRUCT_BYTES << PAGE_SHIFT);
    entry->cache = number_of_cache(cache_named_by(page));
    if (entry->cache)
        entry->offset =
            (uint16_t)((entry->address - start) % kernel_log->caches[entry->cache].size);
}
