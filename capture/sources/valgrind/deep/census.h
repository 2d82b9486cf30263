/* Counts what the sample has: its steps by module, and who uses each line, and how. */
#pragma once

#include "capture/history/kernel_time.h"
#include "capture/history/vote.h"
#include "capture/sources/valgrind/deep/walk.h"

typedef struct {
    Vote users;
    uint32_t writes, atomics;
    uint32_t module; /* of its atomics */
    bool is_kept, is_falsely_shared;
    uint8_t busiest_offset;
    uint32_t object; /* in the shared tables, once it has one */
} LineUse;

typedef struct {
    double steps, atomics, holds;
    double ticks, loop_ticks, loop_pace; /* the last is a sum over those that are in tight loops */
} ModuleUse;

typedef struct {
    Verdicts verdicts;
    uint32_t shift, object_count;
    LineUse *lines; /* numbered as in the log, as the modules are */
    ModuleUse modules[MOST_MODULES];
    /* Steps in the kernel, by the doubt of their call: in all, and of the thread in hand. */
    Rivalry in_calls[DOUBT_KERNEL + 1];
    double thread_in_calls[DOUBT_KERNEL + 1];
    double flushes, kernel_steps, library_holds, waits;
    uint32_t *long_holds, *holds; /* by the library's number for a lock */
    Arena arena;
} Census;

/* It must be freed either way. Returns false if memory runs out. */
bool census_take(Census *census, const DeepLog *log, uint32_t object_count);
void census_free(Census *census);
