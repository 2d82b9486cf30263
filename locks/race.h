/* For locks that go to whichever spinner is first. Only one spinner at a time, the `chosen` one, is
 * sent to look at a free lock; the others' traffic is arithmetic. */
#pragma once

#include "locks/spinners.h"

/* How long the first of `count` spinners takes to act on a release. */
typedef Ticks RaceDelay(LockWorld *world, Lock *lock, Contender *spinner, uint32_t count);

/* If the lock is free and no spinner that is on a CPU is on its way to it, sends one. */
void race_start(LockWorld *world, Lock *lock, RaceDelay *delay);

/* Takes the lock if it is free, else spins. */
LockStep race_try(LockWorld *world, Lock *lock, Contender *self);
