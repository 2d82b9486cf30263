/* Finds out what woke each thread. No call that blocks is emulated: threads sleep in the kernel,
 * and one that wakes while only the runner runs was woken by the runner's call, or from outside. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* After a call, it waits until all whom that woke have stopped, or gone back to sleep. */
void wakes_settle(Supervisor *supervisor, const Tracee *caller);

/* Makes the woken threads ready. `caller` is NULL unless a call has just been made. */
void wakes_release(Supervisor *supervisor, Tracee *caller);

/* For a thread that has gone to sleep, or ended. */
void wakes_note_rest(Supervisor *supervisor, Tracee *thread);

/* At the start of each turn, with the number of threads that are at work. */
void wakes_note_turn(Supervisor *supervisor, Tracee *runner, uint32_t working);
