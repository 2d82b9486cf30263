/* Links a program that is started to the thread that started it. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* `program` is a path, or "". `process_id` is 0 for a child whose id is not known yet. Returns NULL
 * if the table is full. */
Launch *launch_announce(const char *program, int32_t process_id, uint32_t thread, uint64_t cpu_ns);

/* For a new program to find its own. NULL if there is none. */
const Launch *launch_arrive(void);

#pragma GCC visibility pop
