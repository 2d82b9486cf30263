/* Exact finite-source models of one lock. Each of some CPUs thinks for an exponential time, and
 * then holds the lock, which serves in arrival order. */
#pragma once

#include <stdint.h>

typedef enum { HOLDS_EXPONENTIAL, HOLDS_CONSTANT, HOLD_MODEL_COUNT } HoldModel;

extern const char *const HOLD_MODEL_NAMES[HOLD_MODEL_COUNT];

typedef struct {
    double wait;      /* the mean over all acquisitions */
    double contended; /* the share of them that wait */
} Queueing;

/* `hold` and `think` are means. */
Queueing queueing_solve(HoldModel model, uint32_t cpus, double hold, double think);
