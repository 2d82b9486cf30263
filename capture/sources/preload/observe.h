/* Fills an observation with what the library saw. Recording must have stopped, though the command
 * may run on. */
#pragma once

#include "capture/observation/observation.h"
#include "capture/sources/preload/window.h"

void observe_logs(Observation *observation, Watch *watch, const RecordedWindow *window);

/* What the library knows besides its events, under the deep tracer too. It comes after those. */
bool observe_the_rest(Observation *observation, const Watch *watch, const RecordedWindow *window,
                      const char *command, Error *error);
