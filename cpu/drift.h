/* Whether a run's throughput has settled: it compares the two halves of a run of unknown length. */
#pragma once

#include "sim/ticks.h"

enum { DRIFT_POINTS = 32 };

typedef struct {
    Ticks time;
    uint64_t commits;
} DriftPoint;

/* Evenly spaced points. When they fill up, every other one goes. */
typedef struct {
    DriftPoint points[DRIFT_POINTS];
    uint32_t count;
    uint64_t spacing, notes;
} Drift;

void drift_start(Drift *drift, Ticks now, uint64_t commits);
void drift_note(Drift *drift, Ticks now, uint64_t commits);

/* How much faster the second half was than the first, as a share of the mean; 0 if unknown. */
double drift_until(const Drift *drift, Ticks now, uint64_t commits);
