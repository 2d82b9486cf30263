/* What keeps the preloaded library from seeing a program, for the recorder and the monitor alike.
 */
#pragma once

#include "capture/history/warnings.h"
#include "capture/sources/preload/shared.h"

void warn_of_blind_spots(Warnings *warnings, const char *command, const Shared *shared,
                         bool has_lock_events);
