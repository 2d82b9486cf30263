/* The study's pseudo-multiprocessor mode: the program is told of CPUs that it does not run on. */
#pragma once

#include <pthread.h>

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

bool is_pretending(void);

/* Stands for the system call sched_getaffinity. */
long cpus_raw_affinity(pid_t id, size_t size, cpu_set_t *cpus);

/* The pretended CPUs that a thread may use, and the number of the machine's last. */
const Affinity *cpus_allowed_to(int32_t id);
size_t cpus_highest(void);

/* The attributes may be NULL. */
uint32_t cpus_affinity_for_child(const pthread_attr_t *attributes);

/* For a thread that is ending. */
void cpus_forget_thread(void);

#pragma GCC visibility pop
