/* A thread that spins is waiting, and not at work. It is parked until a word that it watches
 * changes, and only runs now and then meanwhile, in case it gives up. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* After a look at a stopped thread, which has just run for so long. Returns how much of that was
 * work. */
uint64_t spinners_note_look(Supervisor *supervisor, Tracee *thread, const Spin *spin,
                            uint64_t ran_ns);

/* For one that has run on into a call other than a yield. */
void spinners_note_call(Supervisor *supervisor, Tracee *thread);

/* After each turn. */
void spinners_release(Supervisor *supervisor, Tracee *runner);
