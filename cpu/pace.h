/* Stretches a thread's work while other CPUs are busy: an SMT sibling, or all those that compete
 * for what a gloomy reading takes to be serial. Spinning, which pauses or waits for memory, does
 * not count as busy. */
#pragma once

typedef struct Simulation Simulation;
typedef struct Cpu Cpu;

/* To follow any change in what a CPU does: stretches or shrinks the work that is under way. */
void pace_update(Simulation *sim, Cpu *cpu);

/* The same, for a CPU that has yet to draw the work that it begins. */
void pace_prepare_work(Simulation *sim, Cpu *cpu);
