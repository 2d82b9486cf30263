/* Finds a ticket or queue lock while other threads are queuing for it, when a plain test cannot. */
#pragma once

#include "capture/arch/thread_copy.h"

/* For a copy whose wait on that word has just ended. Returns the place of the instruction with
 * which it would take such a lock again, or 0. The copy moves on. */
uint64_t find_queue_take(ThreadCopy *copy, Touch awaited);
