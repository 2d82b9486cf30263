/* Times the small loops from which this machine's costs are worked out. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* A round takes the median of this many trials of each loop. The quick ones take 3 ms. */
enum { QUICK_TRIALS = 7, FULL_TRIALS = 101, MOST_ROUNDS = 24 };

/* Of another CPU: on the same core, in the same socket, or in another. */
enum { SIBLING, NEIGHBOUR, STRANGER, DISTANCE_COUNT };

typedef enum {
    LOOP_RALLY, /* one way, of two threads that spin and pass a flag; one for each distance */
    LOOP_ATOMIC = LOOP_RALLY + DISTANCE_COUNT,
    LOOP_SHARED_ATOMIC,  /* each, by either of two cores that add to one counter */
    LOOP_LOCK,           /* a lock and an unlock */
    LOOP_CALL,           /* a futex call with nothing to do */
    LOOP_SLEEPING_RALLY, /* one way, of two threads on one CPU that wake each other */
    LOOP_WAKE_CALL,      /* that wakes a thread on another core */
    LOOP_WAKE_UP,        /* from the start of that call until that thread runs */
    LOOP_COUNT
} Loop;

typedef struct {
    double ns[LOOP_COUNT]; /* 0 if the machine lacks the CPU that the loop needs */
    uint64_t sockets, cores, smt;
} LoopTimes;

/* A virtual machine's CPUs move about on their host, and so its costs change within milliseconds.
 */
typedef struct {
    LoopTimes rounds[MOST_ROUNDS];
    size_t count;
} Calibration;

bool calibrate_rounds(Calibration *calibration, size_t rounds, int trials, Error *error);

void sort_times(double *ns, size_t count);

double calibrate_cycle_ns(void);
double calibrate_page_fault_ns(void);

typedef struct {
    double lead_ns;   /* of a timer's delay, that is gone before the handler that set it returns */
    double signal_ns; /* into and out of that handler */
} TimerCosts;

TimerCosts calibrate_timer(void);
