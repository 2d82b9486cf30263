/* Keeps threads out of the queue of a spin lock that serves its waiters in order. On one CPU such a
 * queue never empties by itself: each holder joins it again before the next has run. So a thread
 * that is about to join it sleeps where it is instead, as if it had been preempted. */
#pragma once

#include "capture/sources/preload/library/looking.h"

#pragma GCC visibility push(hidden)

/* These two are for a thread that is paused and busy. The first is for the end of a spin on that
 * word, and finds such locks. The second is for any stop outside a spin. */
void queues_note_turn(const Registers *registers, Touch word);
void queues_keep_out(const Registers *registers);

/* A thread that has had its turn must be stopped before it joins again, which may be very soon.
 * This is a delay to try, or INFINITY if there is no such lock. */
double queues_delay_ns(void);

#pragma GCC visibility pop
