/* A sink for what happens inside one simulation, event by event. */
#pragma once

#include <stdbool.h>

#include "sim/ticks.h"

typedef struct {
    uint32_t lock, member, shard; /* the model's lock */
    uint32_t thread;              /* kernel paths are numbered after the threads, one per CPU */
    bool is_shared;
    Ticks requested, acquired, released;
} ObservedHold;

typedef struct {
    void (*on_release)(void *context, const ObservedHold *hold);
    void *context;
} Observer;
