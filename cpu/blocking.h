/* The ops that take a thread off its CPU or wake another: I/O, sleeps, events, barriers, its end.
 */
#pragma once

#include "cpu/state.h"

void blocking_wait_for_timer(Simulation *sim, Cpu *cpu, Thread *thread, Op op, TimerKind timer);
void blocking_post(Simulation *sim, Cpu *cpu, Thread *thread, Op op);
void blocking_wait(Simulation *sim, Cpu *cpu, Thread *thread, Op op);
void blocking_meet(Simulation *sim, Cpu *cpu, Thread *thread, Op op);
void blocking_exit(Simulation *sim, Cpu *cpu, Thread *thread);
