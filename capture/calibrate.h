/* Measures this machine's costs. */
#pragma once

#include "base/error.h"
#include "sim/machine.h"

/* A round takes the median of this many trials of each cost. The quick ones take 3 ms. */
enum { QUICK_TRIALS = 7, FULL_TRIALS = 101, MOST_ROUNDS = 24 };

/* A virtual machine's CPUs move about on their host, and so its costs change within milliseconds.
 */
typedef struct {
    Machine rounds[MOST_ROUNDS];
    size_t count;
} Calibration;

/* With only one CPU, the costs between CPUs are assumed, and the machines are marked as changed. */
typedef struct {
    Machine usual, cheap, dear;
} CostRange;

bool calibrate_rounds(Calibration *calibration, size_t rounds, int trials, Error *error);
CostRange calibration_range(const Calibration *calibration);

/* All the rounds at once, for the usual costs. */
bool calibrate(size_t rounds, int trials, Machine *machine, Error *error);

double calibrate_cycle_ns(void);
double calibrate_page_fault_ns(void);

#define USUAL_INSTRUCTIONS_PER_CYCLE 1.6

/* A guess at how long an instruction takes, from that and this machine's cycle. */
double calibrate_instruction_ns(void);
