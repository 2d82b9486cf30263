/* Drives any lock algorithm, step by step. Each function acts on the top of the thread's stack of
 * holds, and arranges the CPU's next event. */
#pragma once

#include "cpu/state.h"

void locking_acquire(Simulation *sim, Cpu *cpu, Thread *thread, bool shared);
void locking_release(Simulation *sim, Cpu *cpu, Thread *thread);
void locking_continue(Simulation *sim, Cpu *cpu, Thread *thread);

/* Starts the work that follows a lock op, and takes any interrupt that the lock held off. */
void locking_finish_op(Simulation *sim, Cpu *cpu, Thread *thread);

/* Tells a thread's locks that it has gained or lost its CPU. */
void locking_note_switch(Simulation *sim, Thread *thread, bool is_on_cpu);

/* LockWorld's `signal`. */
void locking_signal(LockWorld *world, Contender *contender, Ticks delay);
