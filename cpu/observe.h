/* Tells the simulation's observer, which it must have, what has happened. */
#pragma once

#include "results/observer.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Simulation Simulation;
typedef struct Cpu Cpu;
typedef struct Hold Hold;

void observe_release(const Simulation *sim, const Cpu *cpu, const Hold *hold);
void observe_activity(const Simulation *sim, const Cpu *cpu, Activity activity, Ticks from);
void observe_ipi(const Simulation *sim, uint32_t from, uint32_t to);
void observe_measuring(const Simulation *sim, bool has_ended);
