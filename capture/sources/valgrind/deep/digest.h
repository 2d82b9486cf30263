/* Fills a history from the tracer's log. */
#pragma once

#include "capture/sources/preload/import.h"
#include "capture/sources/valgrind/deep/speed.h"

/* The history's work is as slow as it was under the tracer, which is `stretch` times the sample's
 * native time. */
void digest_log(Census *census, const Speed *speed, double stretch, Shared *shared,
                const RecordedWindow *window, History *history);
