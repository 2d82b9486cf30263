/* Appends a thread's events to its lane's log, each with the work that came before it. */
#pragma once

#include "capture/sources/preload/library/clock.h"
#include "capture/sources/preload/library/ticks.h"

#pragma GCC visibility push(hidden)

/* Gets a lane ready for a new thread, in this process. */
void recorder_take_over(Lane *lane, bool was_abandoned);

/* The thread is paused after the first of these, and must be busy during both. */
void recorder_begin_thread(Lane *lane, uint64_t base_ns, uint64_t cpu_ns);
void recorder_end_thread(Lane *lane);

void recorder_measure_own_cost(void);

/* These bracket time that is not work: the library's own, or a call that waits or wakes, whose time
 * is the simulator's to work out. They do nothing unless the thread's state is STATE_RECORD. The
 * second returns the microseconds for which the thread was blocked meanwhile. */
void recorder_pause(void);
uint32_t recorder_resume(void);

/* The two halves of recorder_pause, for a thread that is busy, and has time to take off before its
 * work goes into the log. The second logs its changes to words that others spin on. */
void recorder_begin_pause(void);
void recorder_log_changes(void);

/* The same as recorder_pause, for a call that sleeps, and so uses little CPU time itself. */
void recorder_pause_to_wait(void);

/* The routines in which a thread starts others, or waits, only arrange the work. */
void recorder_note_landmark(void);

/* Keeps the work since the last event, but not any blocking. That follows calls such as
 * pthread_create, which only block when another thread is preempted inside the kernel. */
void recorder_forgive_blocking(void);

void recorder_emit_slowly(LogEntry event);

/* These three are for a thread that is paused and busy. An event may be logged as of a moment ago.
 */
void recorder_log_at(LogEntry event, uint64_t tick);
void recorder_log_sample(uint32_t sample);
void recorder_take_off(double work_ns);

static inline uint32_t recorder_serial(void) {
    return ++shared->serial;
}

HOT_INLINE bool is_window_open(void) {
    return atomic_load_explicit(&shared->window, memory_order_relaxed) == WINDOW_OPEN;
}

static inline bool is_recording(void) {
    return known_state() == STATE_RECORD && is_window_open();
}

/* Then a call can only come from a signal handler, and must leave the wait as it is. */
static inline bool is_inside_wait(void) {
    return is_recording() && this_thread.lane->clock.is_waiting;
}

/* The thread's state is STATE_RECORD. */
HOT_INLINE void recorder_emit(unsigned type, uint32_t object, uint32_t detail, int flags) {
    if (UNLIKELY(!is_window_open()))
        return;
    this_thread.state = STATE_PASS;
    atomic_signal_fence(memory_order_seq_cst);
    Lane *lane = this_thread.lane;
    ThreadClock *clock = &lane->clock;
    uint64_t now = clock_ticks();
    uint64_t work = now - clock->mark + (uint64_t)clock->work;
    LogEntry event = {(uint32_t)work, object, detail, (uint8_t)type, (uint8_t)flags};
    LogEntry *next = lane->next;
    if (LIKELY(next < lane->end && !clock->is_paused && work <= UINT32_MAX &&
               clock_is_sure(clock, now))) {
        clock->mark = now;
        clock->work = 0;
        *next = event;
        lane->next = next + 1;
        uint64_t count = atomic_load_explicit(&lane->event_count, memory_order_relaxed);
        atomic_store_explicit(&lane->event_count, count + 1, memory_order_release);
    } else {
        recorder_emit_slowly(event);
    }
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.state = STATE_RECORD;
}

/* Brackets the library's own slow work, so that it neither counts as the program's nor is
 * re-entered. */
static inline Busy own_work_begin(void) {
    recorder_pause();
    return busy_begin();
}

static inline void own_work_end(Busy busy) {
    busy_end(busy);
    recorder_resume();
}

#pragma GCC visibility pop
