/* Writes what threads do into the history. Outside the window, these do nothing. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* From the call that wakes a thread, or starts it, until it runs. */
enum { WAKE_NS = 5 * MICROSECOND };

/* Its number in the history, which it gets when it first needs one. */
uint32_t events_number(Supervisor *supervisor, Tracee *thread);

/* The thread's work so far comes before it. */
void events_add(Supervisor *supervisor, Tracee *thread, Event event);

void events_work(Supervisor *supervisor, Tracee *thread, uint64_t ns);

/* The second cannot go on until the first, which is a number in the history, has got this far. */
void events_link(Supervisor *supervisor, uint32_t cause, Tracee *waiter, uint16_t flags);

void events_spawn(Supervisor *supervisor, Tracee *parent, Tracee *child);
void events_end_thread(Supervisor *supervisor, Tracee *thread);

/* For each thread that is left as the window closes. */
void events_cut_off(Supervisor *supervisor, Tracee *thread);
