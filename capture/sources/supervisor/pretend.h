/* Tells the program of the CPUs that it is simulated on. Each is for a call that is beginning. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* These two give the call's result, and return false if the real call has to do. */
bool pretend_get_cpus(Supervisor *supervisor, Thread *thread, long *result);
bool pretend_set_cpus(Supervisor *supervisor, Thread *thread, long *result);

/* Returns whether the call's path is to be replaced by that. */
bool pretend_path(Supervisor *supervisor, Thread *thread, uint64_t *argument);
