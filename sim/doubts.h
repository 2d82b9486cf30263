/* What a recording could not settle, and the one table of such doubts. Each has a hopeful and a
 * gloomy reading, and analysis/predict/confidence.c replays both. */
#pragma once

#include "base/memory.h"

/* The words that open every reason for low confidence. */
#define CANNOT_TELL "smpsim cannot tell how this scales"

/* How a replay departs from the trace as it stands. All zeros change nothing. */
typedef struct {
    double serial_share; /* of all work, which nothing overlaps, as in Amdahl's law */
    double locked_share; /* of all work, which only one thread can do at a time */
    double sampled_cost; /* the logarithm of a factor on the costs of rows that samples found */
    double moving_cost;  /* the same, on all that moves between CPUs */
    double traffic;      /* and on what is moved to and from the memory */
    bool skips_waits, skips_spins, skips_io;
} Reading;

/* A doubt's size is a share of the work, except for the scales, where it is a factor. */
typedef enum {
    DOUBTED_WHOLLY, /* it has no size, and its place is the whole reason */
    MAY_BE_SERIAL,
    MAY_BE_LOCKED,
    SCALES_SAMPLED_COSTS,
    SCALES_MOVING_COSTS,
    SCALES_TRAFFIC,
    MAY_NOT_WAIT,
    MAY_NOT_SPIN,
    MAY_NOT_BLOCK,
} DoubtEffect;

typedef enum { TRY_OWN_STEP, TRY_MEASURING, TRY_DEEP } NextStep;

typedef struct {
    const char *word; /* in a trace */
    DoubtEffect effect;
    const char *reason; /* which its place follows */
    NextStep next;
    const char *own_step;
    double gloom; /* how many times its size the gloomy reading takes, if that is not once */
} DoubtTraits;

#define TRACE_THE_KERNEL "record it with --kernel to find out"

/* The kernel's three stay first. docs/confidence.md says where each gloom is from. */
#define EACH_DOUBT(ROW)                                                                            \
    ROW(DOUBT_GAP, "gap", .effect = DOUBTED_WHOLLY)                                                \
    ROW(DOUBT_MEMORY_MAP, "memory_map", MAY_BE_LOCKED,                                             \
        "threads are in the kernel, in calls such as mmap and madvise, which lock the whole "      \
        "process's memory",                                                                        \
        TRY_OWN_STEP, TRACE_THE_KERNEL, .gloom = 2.6)                                              \
    ROW(DOUBT_DESCRIPTORS, "descriptors", MAY_BE_LOCKED,                                           \
        "threads are in the kernel, in calls such as open and close, which lock the whole "        \
        "process's files",                                                                         \
        TRY_OWN_STEP, TRACE_THE_KERNEL, .gloom = 1.2)                                              \
    ROW(DOUBT_FILE_WRITES, "file_writes", MAY_BE_LOCKED,                                           \
        "threads are in the kernel, writing to files, and one file takes one write at a time",     \
        TRY_OWN_STEP, .own_step = "give each thread a file of its own, or write less")             \
    ROW(DOUBT_KERNEL, "kernel", MAY_BE_LOCKED,                                                     \
        "threads are in the kernel, whose locks are not recorded", TRY_OWN_STEP, TRACE_THE_KERNEL, \
        .gloom = 0.125)                                                                            \
    ROW(DOUBT_FLUSHES, "flushes", MAY_BE_LOCKED,                                                   \
        "threads would be in the kernel, while calls such as munmap and madvise interrupt every "  \
        "other CPU of the process",                                                                \
        TRY_OWN_STEP, .own_step = TRACE_THE_KERNEL)                                                \
    ROW(DOUBT_RUNTIME, "runtime", MAY_BE_LOCKED,                                                   \
        "threads run code that a runtime compiles as it goes, and that runtime may behave "        \
        "otherwise on more CPUs",                                                                  \
        TRY_OWN_STEP, .own_step = "run it again with --supervise")                                 \
    ROW(DOUBT_HURRIED, "hurried", MAY_BE_SERIAL,                                                   \
        "work follows a timer or the outside world, which did not slow down as the program did",   \
        .next = TRY_MEASURING)                                                                     \
    ROW(DOUBT_UNSEEN_WAITS, "unseen_waits", MAY_BE_SERIAL,                                         \
        "threads sleep or spin, and it is not known what they wait for", .next = TRY_DEEP)         \
    ROW(DOUBT_UNSEEN_SLEEPS, "unseen_sleeps", MAY_BE_SERIAL,                                       \
        "threads sleep in system calls that the recorder does not follow, and it is not known "    \
        "what they wait for",                                                                      \
        TRY_OWN_STEP, .own_step = "run it again with --supervise to find out")                     \
    ROW(DOUBT_PEER_WAITS, "peer_waits", MAY_BE_SERIAL,                                             \
        "like threads wait for each other, and only the waits that happened on one CPU are known", \
        .next = TRY_MEASURING, .gloom = 0.33)                                                      \
    ROW(DOUBT_TURNS, "turns", MAY_NOT_SPIN,                                                        \
        "like threads spin for each other in turn, and may do so only because they shared one "    \
        "CPU",                                                                                     \
        .next = TRY_DEEP)                                                                          \
    ROW(DOUBT_UNEVEN_ROUNDS, "uneven_rounds", MAY_BE_SERIAL,                                       \
        "like threads did very unequal parts of each round, as they do on one CPU if an atomic "   \
        "counter shares out the work, and the replay gives them equal parts",                      \
        .next = TRY_MEASURING)                                                                     \
    ROW(DOUBT_POLLING, "polling", MAY_BE_SERIAL,                                                   \
        "a thread polls with short sleeps, and it is not known what it waits for",                 \
        .next = TRY_MEASURING)                                                                     \
    ROW(DOUBT_REFUSALS, "refusals", MAY_BE_LOCKED,                                                 \
        "a pool refuses work, seemingly only because its workers share one CPU, and the replay "   \
        "drops the waits that follow",                                                             \
        .next = TRY_MEASURING, .gloom = 0.5)                                                       \
    ROW(DOUBT_DISPATCHER, "dispatcher", MAY_NOT_WAIT,                                              \
        "a thread gives work to whichever of the others answers first, and the replay keeps the "  \
        "order that they had on one CPU",                                                          \
        .next = TRY_MEASURING)                                                                     \
    ROW(DOUBT_FREE_HOLDS, "free_holds", MAY_BE_LOCKED,                                             \
        "the replay lets threads pass a lock freely, since it is taken in both orders with "       \
        "another, or held while its thread waits",                                                 \
        TRY_OWN_STEP, .own_step = "run smpsim monitor to see its contention on the CPUs you have") \
    ROW(DOUBT_HAND_OVERS, "hand_overs", MAY_BE_LOCKED,                                             \
        "threads hand over a lock of the program's own making, such as an interpreter has, and "   \
        "the cost of that is not known",                                                           \
        .next = TRY_MEASURING)                                                                     \
    ROW(DOUBT_LONG_HOLDS, "long_holds", MAY_BE_LOCKED,                                             \
        "a hidden lock may be held, which the samples measure only roughly", .next = TRY_DEEP)     \
    ROW(DOUBT_WRITERS, "writers", MAY_BE_LOCKED, "writers may hold a hidden reader-writer lock",   \
        .next = TRY_DEEP)                                                                          \
    ROW(DOUBT_UNITS, "units", MAY_BE_LOCKED,                                                       \
        "a hidden semaphore, which lets only a few threads in at once, may be full",               \
        .next = TRY_MEASURING)                                                                     \
    ROW(DOUBT_UNSEEN_TASKS, "unseen_tasks", MAY_BE_SERIAL,                                         \
        "OpenMP may be running tasks of a sort that the recorder cannot follow",                   \
        .next = TRY_MEASURING)                                                                     \
    ROW(DOUBT_FIXED_TIME, "fixed_time", MAY_BE_SERIAL,                                             \
        "it runs for a fixed time by the clock, so more CPUs get more done, but do not end it "    \
        "sooner",                                                                                  \
        TRY_OWN_STEP, .own_step = "give it a fixed amount of work instead")                        \
    ROW(DOUBT_COLD_DISK, "cold_disk", MAY_NOT_BLOCK,                                               \
        "threads wait for files that were not in memory yet", TRY_OWN_STEP,                        \
        .own_step = "run it again, now that they are")                                             \
    ROW(DOUBT_FEW_SAMPLES, "few_samples", MAY_BE_LOCKED,                                           \
        "the run is too short for its samples to rule out a hidden lock", TRY_OWN_STEP,            \
        .own_step = "give it more work")                                                           \
    ROW(DOUBT_SAMPLED_RATE, "sampled_rate", SCALES_SAMPLED_COSTS,                                  \
        "the rate at which threads share a line or a hidden lock is only estimated",               \
        .next = TRY_DEEP)                                                                          \
    ROW(DOUBT_TRAFFIC, "traffic", SCALES_TRAFFIC, "the traffic to the memory is only estimated",   \
        .next = TRY_DEEP)                                                                          \
    ROW(DOUBT_INSTRUCTION_TIME, "instruction_time", SCALES_MOVING_COSTS,                           \
        "the time of an instruction is only estimated", TRY_OWN_STEP,                              \
        .own_step = "give that time with --step, or have --deep measure it with --rerun")

#define NAME_DOUBT(kind, ...) kind,
typedef enum { EACH_DOUBT(NAME_DOUBT) DOUBT_KIND_COUNT } DoubtKind;

extern const DoubtTraits DOUBT_TRAITS[DOUBT_KIND_COUNT];

/* Ends with NULL. */
extern const char *const DOUBT_WORDS[];

typedef struct {
    DoubtKind kind;
    double size;
    const char *place; /* in the code, or a row's name; may be NULL */
} Doubt;

typedef ARRAY(Doubt) Doubts;

static inline bool doubt_has_size(Doubt doubt) {
    return DOUBT_TRAITS[doubt.kind].effect != DOUBTED_WHOLLY;
}

static inline bool doubt_is_factor(Doubt doubt) {
    DoubtEffect effect = DOUBT_TRAITS[doubt.kind].effect;
    return effect == SCALES_SAMPLED_COSTS || effect == SCALES_MOVING_COSTS ||
           effect == SCALES_TRAFFIC;
}

/* Adds one of the doubt's two readings to those of others. */
void reading_add(Reading *reading, Doubt doubt, bool is_gloomy);
