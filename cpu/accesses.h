/* Executes the ops that access a cache line. */
#pragma once

#include "cpu/state.h"

/* Arranges the CPU's next event. */
void access_line(Simulation *sim, Cpu *cpu, Thread *thread, Op op);
