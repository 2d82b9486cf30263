/* Measures this machine's costs. */
#pragma once

#include "base/error.h"
#include "sim/machine.h"

/* Each cost is the median of this many trials. The quick count takes some tens of milliseconds. */
enum { QUICK_TRIALS = 41, FULL_TRIALS = 1001 };

/* With only one CPU, the costs between CPUs are assumed, and the machine is marked as changed. */
bool calibrate(int trials, Machine *machine, Error *error);

/* A guess at how long an instruction takes: this machine's measured cycle, and a usual program's
 * instructions per cycle. */
double calibrate_instruction_ns(void);
