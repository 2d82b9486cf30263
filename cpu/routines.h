/* Follows which routine each recorded thread is in, to find those that run while CPUs stand idle.
 */
#pragma once

#include "results/results.h"

typedef struct Simulation Simulation;
typedef struct Thread Thread;

typedef struct {
    RoutineUse *use;
    uint32_t inside; /* threads on a CPU */
    Ticks since;     /* that last changed */
    double vacancy_seen;
} RoutineWatch;

/* The CPUs in use over the run. Its slices double in length as it goes on. */
typedef struct {
    Ticks slice, counted_until;
    double taken[2 * RUN_SLICES];
} Occupancy;

/* For a simulation whose first group names its routines. Returns false if memory runs out. */
bool routines_init(Simulation *sim);

/* The routine is numbered from 1, and 0 is none. */
void routines_enter(Simulation *sim, Thread *thread, uint32_t routine);

/* To precede the switch. Either thread may be NULL. */
void routines_note_switch(Simulation *sim, const Thread *leaving, const Thread *coming);

void routines_collect(Simulation *sim);

/* In the unit of a routine's use. */
double routines_seconds(const Simulation *sim, double ticks);
