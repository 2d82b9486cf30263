/* Reads from outside what the program's threads are blocked in, and their CPU time. That keeps the
 * work of a thread that is killed, or that is running when the window opens or closes. */
#pragma once

#include "base/number_map.h"
#include "capture/sources/preload/shared.h"

/* Samples each living thread, and marks the lanes of those that have died. */
void sample_threads(Shared *shared);

/* The same, if it is needed so long after the window opened. Returns how long to wait until next
 * time. */
double sample_now_and_then(Shared *shared, double elapsed_ns);

/* The CPU time of the living processes, and of the children that they have reaped. `command` is the
 * first process's id, or 0 once it has ended. */
double cpu_ns_of_living(const Shared *shared, pid_t command, uint32_t *process_count);

/* The ids of the command, unless that is 0, and of the processes that have a living thread. The
 * caller frees the map. */
NumberMap living_processes(const Shared *shared, pid_t command);
