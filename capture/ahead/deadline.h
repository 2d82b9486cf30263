/* Finds the time that a thread is watching the clock for. */
#pragma once

#include "capture/arch/thread_copy.h"

/* The copy is about to read a clock, and is left there. Returns how much later that would have to
 * be for it to go another way; or 0 if an hour would make no difference. */
uint64_t find_deadline_ns(ThreadCopy *copy);
