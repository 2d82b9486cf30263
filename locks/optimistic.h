/* Linux's optimistic spinning, which its mutex and its reader-writer semaphore share. The lock's
 * `queue` spins while the owner is on a CPU, and only its head watches the lock's line. */
#pragma once

#include "locks/lock.h"

/* The lock's `word`. While it is handing off, only the `chosen` sleeper may take it. */
enum { OPEN, HANDING_OFF };

LockStep optimistic_write(LockWorld *world, Lock *lock, Contender *self);
void optimistic_rouse_head(LockWorld *world, Lock *lock);

/* No one may go on spinning off its CPU, behind a free lock, or for an owner that is not running.
 */
void optimistic_on_switch(LockWorld *world, Lock *lock, Contender *contender);
