/* The program's call stack. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* The unwinder sets itself up on first use, under a lock, so that is done at the start. */
void unwind_init(void);

/* Fills ORIGIN_FRAMES frames, from the one that `caller` is in outwards. The thread is busy. */
void unwind_from(const void *caller, Location *frames);

/* Its unwind information leads back to the first stack. */
void call_on_stack(void *argument, void (*function)(void *), void *top);

/* Runs a function on the lane's own stack, with signals blocked: a handler may need more stack than
 * that has, or expect to be on the thread's. The thread is busy. */
void run_on_side_stack(void (*function)(void *), void *argument);

#pragma GCC visibility pop
