/* Gives a command its CPUs back, once it no longer has to be kept to one. */
#pragma once

#include <sched.h>

#include "base/number_map.h"

/* For these processes and all their descendants: each thread that is kept to `one` gets `all`. */
void release_from_cpu(const NumberMap *processes, const cpu_set_t *one, const cpu_set_t *all);
