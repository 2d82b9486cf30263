/* A burst is the next few thousand instructions of a stopped thread, as a copy of it runs them. Its
 * accesses show which lines the thread uses, how often, and which hidden locks it takes. */
#pragma once

#include "capture/ahead/lock_test.h"
#include "capture/ahead/walks.h"
#include "capture/arch/pipeline.h"

enum { BURST_STEPS = 6000, TESTED_ATOMICS = 512, DEEPEST_CALLS = 32 };

typedef struct {
    uint64_t key;
    uint8_t tries, locks, others; /* tests, and the two results */
    uint8_t type;
    bool spreads;
} TestedAtomic;

typedef struct {
    /* The caller sets these. */
    float cycle_ns, atomic_ns;
    uint64_t own_code_start, own_code_end; /* smpsim's, which is run but not counted */
    /* These two are optional. The second is for an atomic that the copy has just run. A test cannot
     * find a lock that its holder may take again, and takes some changes of state for locks. */
    bool (*is_library)(const ThreadCopy *copy, uint64_t pc);
    LockTestResult (*know_atomic)(const ThreadCopy *copy);
    /* Optional too, for an atomic that the copy is at: whether threads that collided there would
     * move to words of their own. Such an access is left out. */
    bool (*would_spread)(ThreadCopy *copy);

    float ns;
    int32_t next_call; /* at which it ended, or else NO_CALL */
    uint32_t access_count;
    SampledAccess accesses[MOST_ACCESSES];
    Touch open_take; /* of a lock that it ends without releasing; its size is 0 if there is none */
    Odometer odometer;

    Walks walks;
    uint32_t depth;
    uint64_t calls[DEEPEST_CALLS], entries[DEEPEST_CALLS];
    TestedAtomic atomics[TESTED_ATOMICS]; /* these two last from burst to burst */
    Pipeline pipeline;
} Burst;

void burst_run(Burst *burst, ThreadCopy *copy);

/* Runs the copy on, through short sleeps too, until it has just taken a lock. That access is then
 * the burst's only one. Returns false if it gets stuck, or has used up `*steps`. */
bool burst_run_to_take(Burst *burst, ThreadCopy *copy, int *steps);

/* Whether it has a stream, or scatters over many lines in a loop whose rounds can be counted. */
bool burst_moves_data(Burst *burst);

/* For a later stop: a short burst, for its accesses alone. Returns the odometer's reading. */
float burst_look_again(Burst *burst, ThreadCopy *copy, Odometer *odometer, float most_progress);
