/* The parts of the MCS lock that other queue locks share. */
#pragma once

#include "locks/lock.h"

/* The link to the waiter that should get the lock next. The queue is not empty. */
typedef Contender **HeirFinder(LockWorld *world, Lock *lock, const Contender *self);

LockRoutine mcs_acquire;
LockStep mcs_release_to(LockWorld *world, Lock *lock, Contender *self, HeirFinder *find_heir);
