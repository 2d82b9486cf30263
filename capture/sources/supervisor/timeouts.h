/* The supervisor keeps the time of each call that has a limit. The kernel is told to wait for ever.
 * When the time is up, the call is interrupted, and made again with a limit of 0. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* As a call begins. Returns whether its argument is to be replaced by that. */
bool timeout_begin(Supervisor *supervisor, Tracee *thread, uint64_t *argument);

/* As it ends, or is interrupted. */
void timeout_end(Supervisor *supervisor, Tracee *thread, bool is_interrupted);

/* When its time will be up by the real clock, if virtual time has got to `now` by then. */
uint64_t timeout_due_at(const Supervisor *supervisor, const Tracee *thread, uint64_t now);

void timeout_expire(Supervisor *supervisor, Tracee *thread);
