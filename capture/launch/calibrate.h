/* Works out this machine's costs from the times of its loops. */
#pragma once

#include "capture/launch/cost_loops.h"
#include "sim/machine.h"

/* The machine on which each loop replays in its measured time. With only one core, the costs
 * between cores are assumed, and it is marked as changed. */
Machine machine_for_loops(const LoopTimes *times);

CostRange calibration_range(const Calibration *calibration);

/* All the rounds at once, for the usual costs. */
bool calibrate(size_t rounds, int trials, Machine *machine, Error *error);

/* Fills in its cache and its bandwidths. It takes about a tenth of a second. */
void calibrate_memory(Machine *machine);
double host_cache_bytes(void);

#define USUAL_INSTRUCTIONS_PER_CYCLE 1.6

/* A guess at how long an instruction takes, from that and this machine's cycle. */
double calibrate_instruction_ns(void);
