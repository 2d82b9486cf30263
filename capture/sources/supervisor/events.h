/* Writes what threads do into the history. Outside the window, these do nothing. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* From the call that wakes a thread, or starts it, until it runs. */
enum { WAKE_NS = 5 * MICROSECOND };

/* Its number in the history, which it gets when it first needs one. */
uint32_t events_number(Supervisor *supervisor, Thread *thread);

/* The thread's work so far comes before it. */
void events_add(Supervisor *supervisor, Thread *thread, Event event);

void events_work(Supervisor *supervisor, Thread *thread, uint64_t ns);

/* The second cannot go on until the first, which is a number in the history, has got this far. */
void events_link(Supervisor *supervisor, uint32_t cause, Thread *waiter, uint16_t flags);

void events_spawn(Supervisor *supervisor, Thread *parent, Thread *child);
void events_end_thread(Supervisor *supervisor, Thread *thread);

/* For each thread that is left as the window closes. */
void events_cut_off(Supervisor *supervisor, Thread *thread);
