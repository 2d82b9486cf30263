/* What the supervisor does as each system call begins and ends. Whatever it has changed in the
 * thread is put back at the end. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* For a thread that has stopped at either. */
void calls_take_stop(Supervisor *supervisor, Tracee *thread);

/* For a thread that came to a call just as it was interrupted, which would cut a transfer short.
 * That is skipped, and the thread will come to it again. */
void calls_note_late_tick(Tracee *thread);

/* Why that program must not run under a tracer, as words that follow its name; or NULL. */
const char *tracing_obstacle(const char *path);

/* All processes, if `process` is NULL, will run on without the supervisor. */
void let_go_of(Supervisor *supervisor, Process *process, const char *reason);
