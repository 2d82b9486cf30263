/* For all the ways to yield. */
#pragma once

#include "capture/sources/preload/library/calls.h"

#pragma GCC visibility push(hidden)

int yield_for(const void *caller);

HOT_INLINE int yield(const void *caller) {
    return is_logged_here() ? yield_for(caller) : REAL(sched_yield)();
}

#pragma GCC visibility pop
