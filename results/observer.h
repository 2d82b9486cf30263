/* A sink for what happens inside one simulation, event by event. */
#pragma once

#include "results/results.h"

typedef struct {
    uint32_t lock, member, shard; /* the model's lock */
    uint32_t thread;              /* kernel paths are numbered after the threads, one per CPU */
    bool is_shared;
    Ticks requested, acquired, released;
    uint32_t acquired_on, released_on; /* CPUs; the first only if it had to wait */
} ObservedHold;

/* What a CPU does from a time on. It may be the same as before. An interrupt may come before
 * the time of the last one, if the CPU had run ahead. */
typedef struct {
    Ticks time;
    uint32_t cpu, thread;
    uint32_t lock; /* that it spins on, else 0 */
    Activity activity;
    const char *duty; /* NULL outside the kernel */
} ObservedActivity;

typedef struct {
    void (*on_release)(void *context, const ObservedHold *hold);
    void *context;

    /* These are optional. */
    void (*on_activity)(void *context, const ObservedActivity *activity);
    void (*on_ipi)(void *context, uint32_t from, uint32_t to, Ticks now);
    void (*on_measuring)(void *context, Ticks now, bool has_ended);
} Observer;
