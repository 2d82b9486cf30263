/* Finds a server's requests and answers, on the connections that it accepts from outside. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* For each call that has ended. */
void connections_note_call(Supervisor *supervisor, Tracee *thread);
