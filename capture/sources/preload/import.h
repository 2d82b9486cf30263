/* Takes the events that the library logged into a history, and its samples into a profile. */
#pragma once

#include "capture/samples/profile.h"
#include "capture/sources/preload/window.h"

/* Work is in clock ticks. The window has closed, though the command may run on. Returns the CPU
 * time that the kernel charged, and that is neither in the history nor known to be no work. */
double import_logs(Shared *shared, const RecordedWindow *window, Profile *profile);

/* The same for the deep tracer's events. They are as the library would have logged them, thread by
 * thread, but each has its time. */
void import_traced(Shared *shared, const RecordedWindow *window, const Event *events, size_t count,
                   History *history);
