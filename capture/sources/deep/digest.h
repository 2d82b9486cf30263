/* Turns the tracer's log into the events that the library would have logged, could it see as much.
 */
#pragma once

#include "capture/sources/deep/speed.h"
#include "capture/sources/preload/export.h"

/* The run has its slowdown already. Returns false if memory runs out. */
bool digest_log(Census *census, const Speed *speed, Shared *shared, TracedRun *run);
