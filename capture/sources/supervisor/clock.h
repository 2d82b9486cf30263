/* The program's monotonic clock. It follows virtual time, so that sleeps and timers last as long
 * beside the work as they would on many CPUs. The wall clock stays true, as the files' times do. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* By the real clock, no timer is held back for longer. */
enum { MOST_LATENESS_NS = 500 * MILLISECOND };

/* No reading so far has been later, and no later one will be earlier. */
uint64_t clock_told(const Supervisor *supervisor, const Tracee *thread);

void clock_begin_lagging(Supervisor *supervisor);

bool clock_is_behind(const Supervisor *supervisor);

/* It goes on from where it is, at the true rate. */
void clock_keep_pace(Supervisor *supervisor);

/* It jumps to the real time, and keeps that. The program's own timers may then end early, so this
 * is only for when the kernel must understand its times. */
void clock_make_true(Supervisor *supervisor);

/* For when some process is to run on unwatched. */
void clock_let_go(Supervisor *supervisor);

/* Just before the thread runs its own code. */
void clock_set_for(Supervisor *supervisor, const Tracee *thread);

/* That time has really passed. */
void clock_reach(Supervisor *supervisor, uint64_t told);

/* At each turn. */
void clock_note_load(Supervisor *supervisor, bool is_every_cpu_busy);
