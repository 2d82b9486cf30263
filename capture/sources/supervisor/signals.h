/* The signals that supervised threads are about to get. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* Sets the thread's `signal`, unless that is passed on to the thread that it was meant for. */
void signals_take_stop(Supervisor *supervisor, Tracee *thread, int number);
