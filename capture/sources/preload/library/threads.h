/* Threads' numbers and lanes, from their start to their end. */
#pragma once

#include <pthread.h>

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

void threads_init(void);
uint32_t thread_new_number(void);

/* Logs that this thread starts another, or a process. Returns the new thread's number. */
uint32_t thread_announce_child(void);

/* NULL if all are taken. */
Lane *lane_reserve(uint32_t thread);
void lane_release(Lane *lane);

/* Gives this thread the lane, which may be NULL. Of the `cpu_ns` that it has used, all but
 * `base_ns` is its first work. The caller is busy, and resumes the recorder afterwards. */
void thread_begin(Lane *lane, uint64_t base_ns, uint64_t cpu_ns);

/* The kernel's id for a thread that has not been joined; 0 if it has ended. */
int32_t thread_id_of(pthread_t thread);

/* Notes the CPU time of the process's other threads, which are about to be killed.
 * `is_in_exec` says whether by an exec, and is false again when that has failed. */
void threads_sample_others(bool is_in_exec);

/* What the kernel's own ticks have charged this thread, by where they found it. */
TickTimes thread_tick_times(void);

void threads_before_exit(void);

#pragma GCC visibility pop
