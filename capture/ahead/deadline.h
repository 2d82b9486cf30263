/* Finds the time that a thread is watching the clock for. */
#pragma once

#include "capture/arch/thread_copy.h"

typedef struct {
    uint64_t ahead_ns; /* 0 if there is none */
    uint64_t branch;   /* the instruction that then goes another way */
} Deadline;

/* The copy is about to read a clock, and is left there. This finds how much later that would have
 * to be, up to an hour, for it to go another way. */
Deadline find_deadline(ThreadCopy *copy);
