/* Linux may not let the supervisor take the CPU from the program when its timer ends, and then does
 * not think again until its own next tick, milliseconds later. Another thread's waking makes it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int timer; /* or -1 if there is no such thread */
    pthread_t thread;
} Nudger;

/* It gets the caller's CPUs, and the length of its turns. */
void nudger_start(Nudger *nudger);

/* It wakes again and again from that real time on; or not at all, for 0. */
void nudger_set(const Nudger *nudger, uint64_t from);

void nudger_stop(Nudger *nudger);
