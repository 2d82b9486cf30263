/* Opens and closes the stretch of a running command that is recorded. */
#pragma once

#include "capture/sources/preload/watch.h"

typedef struct {
    double recorded_ns;
    double charged_ns; /* the CPU time that the kernel charged the command meanwhile */
    bool starts_late;
    uint32_t left_running; /* processes that were still there a while after the command ended */
    double later_ns;       /* the CPU time that those, and any that ended sooner, used meanwhile */
} RecordedWindow;

/* Returns when the window has closed. A duration of 0 lasts until the command ends. */
RecordedWindow record_window(Watch *watch, double delay_ns, double duration_ns);
