/* Takes the lanes' logs out of the shared memory while the program runs, and thins any flood in
 * them, so that a run of any length takes a bounded room. */
#pragma once

#include "capture/sources/preload/flood.h"

typedef struct {
    ThreadSteps fresh; /* that the shortener has yet to use; all of the log while the factor is 1 */
    uint64_t taken;
    uint32_t chunk;
    FloodReader reader;
    Shortener shortener;
} LaneLog;

typedef struct {
    Shared *shared;
    bool is_for_one_answer; /* so it keeps only what that needs */
    Flood flood;
    ARRAY(LaneLog) lanes; /* numbered as in the shared memory */
    bool has_failed;
} Logs;

/* It must not be moved afterwards, and must be freed either way. */
bool logs_init(Logs *logs, Shared *shared, bool is_for_one_answer);

/* The last call follows the end of the window. A thread that runs on may log more after that. */
void logs_collect(Logs *logs, bool is_last);

static inline ThreadSteps *logs_of_lane(const Logs *logs, uint32_t lane) {
    LaneLog *log = &logs->lanes.items[lane];
    return logs->flood.shortening.factor > 1 ? &log->shortener.kept : &log->fresh;
}

void logs_free(Logs *logs);
