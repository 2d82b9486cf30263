/* A list of ranges of addresses, sorted once and then searched. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

typedef struct {
    uint64_t start, end;
    uint32_t item; /* the caller's number for it */
    uint32_t rank; /* of those with one start, the highest is found */
} AddressRange;

typedef ARRAY(AddressRange) AddressRanges;

void ranges_sort(AddressRanges *ranges);

/* NULL if none holds the address. Ranges may nest, if not deeply. */
const AddressRange *ranges_find(const AddressRanges *ranges, uint64_t address);
