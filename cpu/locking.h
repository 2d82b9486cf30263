/* Drives any lock algorithm. Each function acts on the top of the thread's stack of holds.
 *
 * A step whose outcome is known when it begins gets no event. Its CPU runs ahead: it books the time
 * at once, and goes on from the step's end. */
#pragma once

#include "cpu/state.h"

/* Beside the activities, which a step spends its duration in. */
enum { STEP_ENDS_OP = ACTIVITY_COUNT, STEP_SLEEPS };

/* What the thread does next, from its CPU's `ahead_until` on. After STEP_ENDS_OP, that is the work
 * that follows its op. */
typedef struct {
    int activity;
    Ticks duration;
} Step;

Step locking_acquire(Simulation *sim, Cpu *cpu, Thread *thread, bool shared);
Step locking_release(Simulation *sim, Cpu *cpu, Thread *thread);
Step locking_continue(Simulation *sim, Cpu *cpu, Thread *thread);

/* Tells a thread's locks that it has gained or lost its CPU. */
void locking_note_switch(Simulation *sim, Thread *thread, bool is_on_cpu);

/* LockWorld's `signal` and `grant`. */
void locking_signal(LockWorld *world, Contender *contender, Ticks delay);
void locking_grant(LockWorld *world, Contender *contender, Ticks delay);
