#include "capture/names/ranges.h"

enum { DEEPEST_NESTING = 16 };

static int compare_ranges(const void *left, const void *right) {
    const AddressRange *a = left;
    const AddressRange *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

void ranges_sort(AddressRanges *ranges) {
    if (ranges->count > 1)
        qsort(ranges->items, ranges->count, sizeof(AddressRange), compare_ranges);
}

const AddressRange *ranges_find(const AddressRanges *ranges, uint64_t address) {
    size_t after = 0;
    for (size_t high = ranges->count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (ranges->items[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= after && back <= DEEPEST_NESTING; back++)
        if (address < ranges->items[after - back].end)
            return &ranges->items[after - back];
    return NULL;
}
