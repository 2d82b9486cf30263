/* Tells the program of the CPUs that it is simulated on. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* Gives the call's result. Returns false if the real call has to do. */
bool pretend_call(Supervisor *supervisor, Tracee *thread, long *result);

/* For the thread's turn. */
void pretend_cpu(Supervisor *supervisor, const Tracee *thread);

/* Returns whether the call's path is to be replaced by that. */
bool pretend_path(Supervisor *supervisor, Tracee *thread, uint64_t *argument);
