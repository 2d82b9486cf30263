#pragma once

#include <math.h>

#include "results/results.h"
#include "sim/machine.h"

/* The steps that went on a lock's own instructions, and on its line's moves. */
static inline double lock_overhead(const LockResult *lock, const Machine *machine) {
    return fmax(lock->stands_for, 1) *
           ((double)lock->cpu_changes * steps_from_ticks(machine->line_transfer) +
            (double)lock->counters.acquisitions * steps_from_ticks(machine->lock_cost));
}
