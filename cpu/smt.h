/* A thread's work takes `smt_slowdown` times as long while a sibling CPU is busy. Spinning, which
 * pauses or waits for memory, does not count as busy. */
#pragma once

typedef struct Simulation Simulation;
typedef struct Cpu Cpu;

/* To follow any change in what a CPU does: stretches or shrinks the work under way on its core. */
void smt_update(Simulation *sim, Cpu *cpu);

/* The same, for a CPU that has yet to draw the work that it begins. */
void smt_prepare_work(Simulation *sim, Cpu *cpu);
