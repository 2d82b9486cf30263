/* The threads and processes under the supervisor: their lists, their memory, and what /proc says.
 */
#pragma once

#include "capture/sources/supervisor/state.h"

/* NULL if there is no such living one. */
Tracee *thread_find(const Supervisor *supervisor, pid_t id);

/* Whether it has yet to be reaped. */
bool thread_exists(pid_t id);

/* It is new, and its process is blank unless it was known. NULL if memory runs out. */
Tracee *thread_add(Supervisor *supervisor, pid_t id);

/* For a process that has been forked, or has just begun another program if `parent` is NULL. */
void process_begin_image(Supervisor *supervisor, Process *process, const Process *parent);

/* For a thread that has taken over its leader's id. */
void thread_change_id(Tracee *thread, pid_t id);

void threads_free_dead(Supervisor *supervisor);

/* Its letter in proc(5). This also brings its name up to date. */
char thread_kernel_state(Tracee *thread);

/* Since the last call. */
uint64_t thread_take_cpu_ns(Tracee *thread);

/* A MemoryReader. */
bool thread_read(void *thread, uint64_t address, void *bytes, size_t size);
bool thread_write(const Tracee *thread, uint64_t address, const void *bytes, size_t size);

/* Leaves "" unless all of it can be read, and fits. */
void thread_read_text(Tracee *thread, uint64_t address, char *text, size_t size);

/* Those that would do nothing to the thread's process, a bit for each. */
uint64_t thread_ignored_signals(const Tracee *thread);

/* All of them, if it has ended. */
uint64_t thread_blocked_signals(const Tracee *thread);

void thread_interrupt(Tracee *thread);
