/* Starts the command, with the supervisor as its tracer. */
#pragma once

#include "capture/sources/supervisor/state.h"

/* It has then begun its program, but has not run an instruction of that. */
bool start_traced(Supervisor *supervisor, Error *error);
