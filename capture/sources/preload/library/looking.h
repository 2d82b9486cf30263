/* The process's one copy for running ahead, which its threads borrow in turn. */
#pragma once

#include "capture/ahead/burst.h"
#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

typedef struct {
    ThreadCopy *copy;
    Burst *burst;
} Lookout;

/* Its copy is at the registers. Returns NULL if another thread keeps it, or it cannot be made. */
Lookout *lookout_borrow(const Registers *registers);
void lookout_return(void);

/* Takes a copy that is inside this library on to the program's own code at `caller`. */
bool copy_run_to(ThreadCopy *copy, const void *caller);

#pragma GCC visibility pop
