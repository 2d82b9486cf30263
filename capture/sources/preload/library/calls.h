/* Brackets a call that may block in the kernel, so that its blocking is logged in its place. */
#pragma once

#include "capture/sources/preload/library/recorder.h"

static inline bool is_logged(void) {
    return is_recording() && !is_inside_wait();
}

/* `cause` is the flag for any blocking, if that is known. */
static inline void begin_call(EventType type, uint32_t channel, int cause) {
    if (!is_logged())
        return;
    recorder_emit(type, channel, channel ? recorder_serial() : 0, 0);
    this_thread.lane->is_in_known_call = true;
    this_thread.lane->call_flags = (uint8_t)cause;
}

static inline void end_call(EventType type, uint32_t object, uint32_t detail, int flags) {
    if (!is_logged())
        return;
    recorder_emit(type, object, detail, flags);
    this_thread.lane->is_in_known_call = false;
    this_thread.lane->call_flags = 0;
}
