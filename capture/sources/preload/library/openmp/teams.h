/* Logs what OpenMP's constructs mean, whichever runtime carries them out. All the waiting that they
 * do in the runtime is left out, and replays as spinning, as it does with a CPU for each thread.
 *
 * Only the outermost region is followed. All of these do nothing in a thread that is in none. */
#pragma once

#include "capture/sources/preload/library/calls.h"

#pragma GCC visibility push(hidden)

/* Returns a number for the team, or 0 if the region is not to be followed. That and the end are
 * for the thread that starts it. */
uint32_t team_fork(void);
void team_end(uint32_t team);

/* For each of its threads. */
void team_enter(uint32_t team);

/* A region ends with a barrier too, which only the thread that started it may come out of. */
void team_arrive(void);
void team_pass_barrier(void);

/* For loops and sections whose chunks go to the first thread that is free. */
void team_take_chunk(void);
void team_end_loop(void);

/* Returns the task's number. What it depends on comes first. */
void task_needs(const void *address, bool writes);
uint32_t task_make(void);
void task_begin(uint32_t task);
void task_end(void);
void tasks_begin_wait(void);
void tasks_end_wait(void);

/* In place of an address, for the critical sections that have no name. */
#define UNNAMED_CRITICAL ((void *)UNNAMED_LOCK_PLACE) /* NOLINT(performance-no-int-to-ptr) */

void runtime_lock_wait(void);
void runtime_lock_taken(const void *lock, const void *caller);
void runtime_lock_release(const void *lock, const void *caller);

static inline bool is_in_team(void) {
    return is_recording() && this_thread.lane->team.number && this_thread.lane->team.nesting == 0;
}

#pragma GCC visibility pop
