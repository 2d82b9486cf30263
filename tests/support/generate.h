/* Random scenarios that cannot deadlock: locks are taken in one order, nothing blocks under a lock
 * that holds off interrupts, and a thread only waits for posts from earlier threads. */
#pragma once

#include "tests/support/support.h"

enum { GENERATED_LOCKS = 4 };

typedef struct {
    double work;
    uint64_t acquisitions[GENERATED_LOCKS]; /* of "l0", "l1" and so on */
} TraceFacts;

/* The keys cpus, machine, scheduler and locks. */
const char *generate_system(Random *random);

/* The keys workload and run, for threads that loop. */
const char *generate_workload(Random *random);

/* Writes "t.trace". */
TraceFacts generate_trace(Random *random);
