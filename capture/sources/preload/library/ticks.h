/* Stops each thread now and then, by a signal that the program cannot see.
 *
 * A tick comes from a timer on the thread's own CPU clock. Linux raises that signal only on the way
 * back to the program, so it cuts no call short. A fine tick comes from a timer on the real clock,
 * and is only for a thread that has been spinning, or moving much data. It must be called off
 * before a call that waits.
 */
#pragma once

#include <signal.h>

#include "capture/sources/preload/library/preload.h"

#pragma GCC visibility push(hidden)

/* glibc keeps this one for setuid, and lets no program block it, catch it or wait for it. */
enum { TICK_SIGNAL = 33 };

typedef enum {
    STOP_TICK = 1,
    STOP_FINE_TICK,
    STOP_AT_YIELD,
    STOP_AT_CLOCK,
    STOP_AT_WAIT
} StopCause;

/* The thread is busy during these. */
void ticks_begin_process(void);
void ticks_begin_thread(void);
void ticks_end_thread(void);

/* For every thread of the process, for good. */
void ticks_stop_all(void);

bool is_ticking(void);

/* Stops this thread here and now, and returns when that has been dealt with. */
void ticks_stop_here(StopCause cause);

void fine_tick_set(uint64_t delay_ns);
void fine_tick_call_off(void);

/* For sigaltstack. The thread has a stack for signals even when the program has given it none. */
int ticks_change_signal_stack(const stack_t *wanted, stack_t *old);

/* samples.c has this. It runs with signals blocked, on that stack. */
void on_stop(StopCause cause, const ucontext_t *context);

/* And this, for a thread that is not yet recorded. */
void shift_first_phase(void);

/* It fails, and does not fault, where there is nothing to read. */
bool read_own_memory(uint64_t address, void *bytes, size_t size);

/* To precede any call that may sleep, or that a signal would cut short. */
HOT_INLINE void before_blocking(void) {
    this_thread.may_block = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(this_thread.has_fine_tick))
        fine_tick_call_off();
}

/* A fine tick that is later than this was held up, and the thread did work meanwhile. */
static inline double longest_signal_ns(void) {
    const double spread_ns = 10e3;
    return 2 * shared->signal_ns + spread_ns;
}

#pragma GCC visibility pop
