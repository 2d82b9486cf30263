/* Finds what holds a run back, from its critical path.
 *
 * Each thread carries a summary of the path that led to where it is, and one that another wakes
 * takes over the waker's. A stretch of the path weighs as much as the CPU time that stood vacant
 * during it. */
#pragma once

#include "results/results.h"

typedef struct Simulation Simulation;
typedef struct Thread Thread;

typedef enum { STRETCH_RUNS, STRETCH_AWAITS_LOCK, STRETCH_BLOCKED, STRETCH_COUNT } Stretch;

enum { SUSPECT_COUNT = 3 };

/* The few threads that have most of a path's weight. */
typedef struct {
    uint32_t threads[SUSPECT_COUNT];
    double weights[SUSPECT_COUNT];
} Suspects;

typedef struct {
    double weights[STRETCH_COUNT];
    Suspects runners, sleepers;
    Stretch state;
    double vacancy_seen; /* up to which it has been weighed */
} CriticalPath;

typedef struct {
    double total; /* in ticks of one CPU, up to `since` */
    Ticks since;
    uint32_t taken_cpus;
    uint64_t plain_wakes; /* that no lock caused */
} Vacancy;

/* The ticks for which CPUs have stood vacant, in all. */
double limit_vacancy(const Simulation *sim);

/* One thread leaves a CPU and another takes it. Either may be NULL. */
void limit_note_switch(Simulation *sim, Thread *leaving, Thread *coming);

void limit_note_wake(Simulation *sim, Thread *waker, Thread *woken);
void limit_note_timer(Simulation *sim, Thread *sleeper);

void limit_reset(Simulation *sim);

/* To follow the run's other figures. */
Limit limit_find(Simulation *sim);
