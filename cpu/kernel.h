/* What a CPU does between and on top of threads: interrupts, wake-ups, dispatches and switches.
 * Each is a duty. A duty is never interrupted, and pauses the thread that it finds on the CPU.
 *
 *   I/O completion -> INTERRUPT -+
 *   release, post, end of sleep -+-> WAKE_COST -> WAKE_PATH -> IPI -+
 *   block, exit, end of slice --------------------------------------+-> DISPATCH -> SWITCH
 */
#pragma once

#include "cpu/state.h"

/* Puts a thread on a CPU at time 0, at no cost. */
void kernel_start_thread(Simulation *sim, Cpu *cpu, Thread *thread);

/* Ends the current duty, and starts the next or leaves the kernel. */
void kernel_continue(Simulation *sim, Cpu *cpu);

/* Takes the CPU's thread off it, until something wakes the thread. */
void kernel_block(Simulation *sim, Cpu *cpu);

/* Notes a wake-up for the CPU's next poll. */
void kernel_request_wake(Cpu *cpu, Thread *sleeper);

void kernel_enter_if_allowed(Simulation *sim, Cpu *cpu);

/* Starts any pending duty that the running thread allows. The thread's own step must be set. */
static inline void kernel_poll(Simulation *sim, Cpu *cpu) {
    if (cpu->has_pending)
        kernel_enter_if_allowed(sim, cpu);
}

/* The subject is a CPU for an IPI or a slice, else a thread. */
void kernel_set_timer(Simulation *sim, Ticks due, TimerKind kind, uint32_t subject);
void kernel_fire_timer(Simulation *sim, Timer timer);
