/* The scheduler. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* Gives one thread its turn; or, if none is ready, waits for a while, up to that real time. */
void turns_take_next(Supervisor *supervisor, uint64_t until);

/* Outside the window: lets all threads run at once for a while, up to that real time. */
void turns_run_freely(Supervisor *supervisor, uint64_t until);
