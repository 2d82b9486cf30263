/* Appends a thread's events to its log, each with the time that the thread spent on the CPU before
 * it.
 *
 * That time comes from the cheap clock. The thread's CPU clock costs a microsecond, so it is read
 * only when the thread may have been off the CPU: when the kernel has touched a perf event's page,
 * or, where perf events are refused, after a gap of 3 microseconds. */
#pragma once

#include "capture/preload/library/preload.h"

#pragma GCC visibility push(hidden)

typedef struct {
    Event *next, *end;
    Log *log;
    uint64_t event_count;
    uint64_t work_began;
    uint64_t longest_gap; /* that needs no check; 0 while the work's start is not known */
    const volatile uint32_t *switches;
    uint32_t seen_switches;

    uint32_t chunk, promised_log;
    void *perf_page;
    uint64_t checked_at, cpu_ns, queued_ns, sleeps; /* at the last check */
} Recorder;

extern PER_THREAD Recorder recorder;

void recorder_begin_process(void);
void recorder_measure_own_cost(void);

/* Makes a log for a thread or process that this thread is about to start. */
uint32_t recorder_prepare_child(void);

/* `log` is 0 for a thread whose start was not seen. */
void recorder_begin_thread(uint32_t log);

/* The log of a process's first thread, or 0. */
uint32_t recorder_log_of_process(int process);

void recorder_emit_slowly(Event event);

/* To follow a call that waits or wakes: its time is the simulator's to work out. */
void recorder_resume(void);

/* Takes the time since `began` out of the current work. */
void recorder_leave_out(uint64_t began);

static inline uint32_t recorder_serial(void) {
    return ++shared->serial;
}

HOT_INLINE void recorder_append(Event event) {
    *recorder.next++ = event;
    atomic_store_explicit(&recorder.log->event_count, ++recorder.event_count, memory_order_release);
}

HOT_INLINE void recorder_emit(EventType type, uint32_t object, uint32_t detail, int flags) {
    if (UNLIKELY(!atomic_load_explicit(&shared->is_recording, memory_order_relaxed))) {
        recorder.longest_gap = 0;
        return;
    }
    thread_state = STATE_PASS;
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t now = clock_ticks();
    uint64_t gap = now - recorder.work_began;
    Event event = {(uint32_t)gap, object,         detail,
                   (uint8_t)type, (uint8_t)flags, (uint8_t)(flags >> 8)};
    if (LIKELY(gap < recorder.longest_gap && *recorder.switches == recorder.seen_switches &&
               recorder.next < recorder.end)) {
        recorder.work_began = now;
        recorder_append(event);
    } else {
        recorder_emit_slowly(event);
    }
    atomic_signal_fence(memory_order_seq_cst);
    thread_state = STATE_RECORD;
}

#pragma GCC visibility pop
