/* The ops that take a thread off its CPU or wake another: I/O, sleeps, events, barriers, its end.
 */
#pragma once

#include "cpu/state.h"

void blocking_execute(Simulation *sim, Cpu *cpu, Thread *thread, Op op);
void blocking_exit(Simulation *sim, Cpu *cpu, Thread *thread);
