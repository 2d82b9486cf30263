/* The files that the library opens for a moment. Their numbers come from the program's own table,
 * so it must not replace or close one meanwhile. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* Returns false if the program is rearranging its descriptors, and then none may be opened. */
static inline bool descriptor_borrow(void) {
    process.borrowed_descriptors++;
    if (process.rearrangements == 0)
        return true;
    process.borrowed_descriptors--;
    return false;
}

static inline void descriptor_return(void) {
    process.borrowed_descriptors--;
}

#pragma GCC visibility pop
