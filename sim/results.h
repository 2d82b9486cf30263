/* What a lock monitor would print. Times are in steps, and NAN or UNKNOWN_COUNT stands for what is
 * not known. Results borrow their texts from the scenario, which must outlive them. */
#pragma once

#include <math.h>

#include "sim/histogram.h"
#include "sim/model.h"

#define UNKNOWN_COUNT UINT64_MAX

typedef enum {
    ACTIVITY_WORK,
    ACTIVITY_SPIN,
    ACTIVITY_OVERHEAD,
    ACTIVITY_IDLE,
    ACTIVITY_COUNT,
} Activity;

extern const char *const ACTIVITY_NAMES[ACTIVITY_COUNT];

typedef struct {
    uint64_t acquisitions, contentions;
    double hold_total, wait_total;
} Counters;

typedef struct {
    const char *name;
    Counters counters;
} NamedCounters;

/* A lock's acquisitions over the threads that took it or wanted to. Each figure is worked out
 * within a replication, where unfairness shows, and is then averaged. */
typedef struct {
    double threads;
    double fewest, most; /* by one thread */
    double jain_index;   /* 1 if all got the same, down to 1 / threads if one got everything */
} Spread;

typedef struct {
    const char *name, *kind;
    Counters counters;
    uint64_t suspensions;
    uint64_t cpu_changes, socket_changes; /* between one holder and the next */
    Spread spread;
    Histogram holds, waits;
    NamedCounters *sites;
    size_t site_count;
} LockResult;

typedef struct {
    double start, elapsed;
    uint64_t transactions;
    NamedCounters *locks;
    size_t lock_count;
} Interval;

typedef struct {
    const char *variant;
    uint32_t cpus, threads, replications;
    double step_ns, elapsed;
    uint64_t transactions, context_switches, ipis;
    double throughput, throughput_ci95, speedup;
    bool has_stragglers; /* threads that finished hardly anything, or were left in long waits */
    double cpu_time[ACTIVITY_COUNT];
    LockResult *locks;
    size_t lock_count;
    ARRAY(Interval) intervals;
    NamedValues model_settings, run_settings;
} Run;

typedef struct {
    const char *source, *name, *machine;
    bool is_machine_changed;
    uint64_t seed;
    Run *runs; /* grouped by variant, CPU counts rising */
    size_t run_count;
    Note *notes;
    size_t note_count;
    Arena arena;
} Results;

static inline double count_as_number(uint64_t count) {
    return count == UNKNOWN_COUNT ? NAN : (double)count;
}

void counters_add(Counters *into, Counters from);
double run_transactions_per_second(const Run *run);

/* Adds another replication of the same experiment, taking over some of its memory. Neither run may
 * have been sorted. Returns false if memory runs out. */
bool run_absorb(Run *into, Run *from);

/* Puts the most waited-for locks and sites first, and drops sites that acquired nothing. */
void run_sort(Run *run);

void run_free(Run *run);
void results_free(Results *results);
