/* Brackets a call that may block in the kernel, so that its blocking is logged in its place. */
#pragma once

#include "capture/sources/preload/library/recorder.h"

static inline bool is_logged(void) {
    return is_recording() && !is_inside_wait();
}

/* The deep tracer follows futexes and yields by itself. The state is read without a call, since the
 * tracer takes any call within the library for the library's own work. */
HOT_INLINE bool is_logged_here(void) {
    return shared && !shared->is_deep && is_logged();
}

/* `cause` is the flag for any blocking, if that is known. */
static inline void begin_call(EventType type, uint32_t channel, int cause) {
    before_blocking();
    if (!is_logged())
        return;
    recorder_emit(type, channel, channel ? recorder_serial() : 0, 0);
    this_thread.lane->is_in_known_call = true;
    this_thread.lane->call_flags = (uint8_t)cause;
}

/* Gives a thread that spins its fine ticks back. */
HOT_INLINE void after_call(void) {
    this_thread.may_block = false;
    if (is_logged() && UNLIKELY(this_thread.lane->spin.has_spun)) {
        recorder_pause();
        recorder_resume();
    }
}

static inline void end_call(EventType type, uint32_t object, uint32_t detail, int flags) {
    if (!is_logged())
        return;
    recorder_emit(type, object, detail, flags);
    this_thread.lane->is_in_known_call = false;
    this_thread.lane->call_flags = 0;
    after_call();
}
