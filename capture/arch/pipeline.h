/* Estimates how many cycles a copy's steps would take, on a core that starts four instructions a
 * cycle as soon as their operands are ready. Every access hits the nearest cache. */
#pragma once

#include "capture/arch/thread_copy.h"

enum { IN_FLIGHT = 256, RECENT_STORES = 256, PREDICTORS = 4096 };

typedef struct {
    struct {
        float cycles;  /* until all that it has been given is done */
        float started; /* the last instruction */
        uint32_t count;
        float ready[64], finished[IN_FLIGHT], stored[RECENT_STORES];
        uint64_t store_words[RECENT_STORES];
        /* The newest numbered load that each value was worked out from, or 0. */
        uint16_t loads[64], stored_loads[RECENT_STORES], pushed_loads[RECENT_STORES];
        uint16_t address_load; /* the same, for the last instruction's address */
    } run;
    float atomic_cycles;
    /* A predictor of branches, which learns from run to run. */
    uint8_t histories[PREDICTORS], counters[16 * PREDICTORS];
} Pipeline;

void pipeline_begin(Pipeline *pipeline, float atomic_cycles);

/* To follow each step. The caller's `number` for its access, if it has one, rises from 1. */
void pipeline_add(Pipeline *pipeline, const ThreadCopy *copy, uint16_t number);
