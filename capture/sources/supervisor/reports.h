/* Takes in what ptrace reports, and lets threads go on. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* Deals with every report there is, and returns whether there was any. */
bool reports_collect(Supervisor *supervisor);

/* The same, after waiting for one for so long at most. It may return early. */
bool reports_await(Supervisor *supervisor, uint64_t patience_ns);

/* It is then away; or dead to the supervisor, if its process is leaving. */
void thread_resume(Supervisor *supervisor, Tracee *thread);
