/* Under --deep the library keeps no clock and no log. It hands its events to the tracer that it
 * runs under, which sets them among what the instructions show. */
#pragma once

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

bool is_under_tracer(void);
void tracer_begin_thread(Lane *lane);
void tracer_end_thread(void);
void tracer_emit(LogEntry event);

#pragma GCC visibility pop
