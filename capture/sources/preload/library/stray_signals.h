/* Linux offers a signal for the whole process to its first thread, which may be asleep until one
 * comes. But a thread that enters a handler offers it to the next, and one that leaves a handler
 * takes it. So a tick could lead it astray. */
#pragma once

#include <signal.h>

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* For each end of a tick, while all signals are blocked. `mask` is the one that it interrupted. */
void leave_signals_to_first_thread(const sigset_t *mask);

#pragma GCC visibility pop
