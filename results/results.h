/* What a lock monitor would print. Times are in steps, and NAN or UNKNOWN_COUNT stands for what is
 * not known. Results borrow their texts from the scenario, which must outlive them. */
#pragma once

#include <math.h>
#include <string.h>

#include "results/histogram.h"
#include "sim/model.h"

#define UNKNOWN_COUNT UINT64_MAX

/* The source whose rows are callers rather than locks. */
#define PERF_SOURCE "perf"

typedef enum {
    ACTIVITY_WORK,
    ACTIVITY_SPIN,
    ACTIVITY_OVERHEAD,
    ACTIVITY_IDLE,
    ACTIVITY_COUNT,
} Activity;

extern const char *const ACTIVITY_NAMES[ACTIVITY_COUNT];

typedef struct {
    uint64_t acquisitions;
    double contentions; /* theory predicts fractions */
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

/* Why queueing theory will mislead for a lock. */
typedef enum {
    CAUTION_SHIELDED = 1,
    CAUTION_BURSTY = 2,
    CAUTION_SUSPENDING = 4,
    CAUTION_HELD_ASLEEP = 8,
    CAUTION_READERS = 16,
} Caution;

/* Item i names bit i, and the list ends with NULL. */
extern const char *const CAUTION_NAMES[];

/* A lock's counters over those of its namesake in a baseline run. */
typedef struct {
    double acquisitions, contentions, hold, wait;
} Ratios;

typedef struct {
    const char *name, *kind; /* the kind may be NULL */
    const char *sharing;     /* "true" or "false" for a cache line; else NULL */
    Counters counters;
    uint64_t suspensions;
    uint64_t cpu_changes, contended_cpu_changes, socket_changes; /* from one holder to the next */
    Spread spread;
    Histogram holds, waits;
    NamedCounters *sites;
    size_t site_count;
    NamedAmounts nested_in;   /* outer locks, with shares of its acquisitions */
    NamedAmounts released_by; /* routines, with counts */
    NamedAmounts blocked_by;  /* where its holder took it, with counts of contentions */
    unsigned cautions;
    uint32_t shortening; /* while a sample is replayed: as its LockSpec's */
    uint32_t stands_for; /* as its LockSpec has it, until the run is scaled up */

    Ratios ratios;
} LockResult;

typedef struct {
    double start, elapsed;
    uint64_t transactions;
    NamedCounters *locks;
    size_t lock_count;
} Interval;

/* One replication. */
typedef struct {
    double transactions, elapsed;
    double drift; /* how much faster its second half was than its first, as a share of the mean */
} Sample;

typedef enum {
    FLAW_STRAGGLERS = 1, /* threads finished hardly anything, or were left in long waits */
    FLAW_UNSETTLED = 2,
    FLAW_IMPRECISE = 4,
} RunFlaw;

typedef enum {
    LIMIT_NONE,
    LIMIT_LOCK,
    LIMIT_THREAD,
    LIMIT_BLOCKING,
    LIMIT_TOO_FEW_THREADS,
    LIMIT_LINE,
    LIMIT_MEMORY,
    LIMIT_CAUSE_COUNT
} LimitCause;

extern const char *const LIMIT_CAUSES[LIMIT_CAUSE_COUNT];

/* A run with this share of a linear speed-up has no limit. */
#define NEARLY_LINEAR 0.8

/* What keeps a run from scaling. Each part may be NULL. */
typedef struct {
    const char *cause; /* one of LIMIT_CAUSES, unless a later release wrote it */
    const char *name;  /* of a lock, a line or a thread */
    const char *where; /* that thread works most, or most bytes are moved */
    /* Shares of the blame; or all 0. */
    double serial_work, locks, blocking, memory;
    const char *runner; /* the thread that others wait for most; it is not stored */
} Limit;

/* How a routine's work fell in a run. All but the count are in seconds. */
typedef struct {
    NamedRoutine routine;
    double seconds;    /* of its threads, in all */
    double span;       /* for which any thread was in it */
    double vacancy;    /* of the CPUs, meanwhile */
    double start, end; /* from the start of the run */
    uint32_t most_threads;
} RoutineUse;

enum { RUN_SLICES = 48 };

typedef struct {
    const char *variant;
    uint32_t cpus, threads; /* 0 if they are not known */
    uint32_t replications;
    double step_ns, elapsed;
    uint64_t transactions, context_switches, ipis;
    double throughput, throughput_ci95, speedup;
    unsigned flaws;
    Limit limit; /* of its first replication */
    double cpu_time[ACTIVITY_COUNT];
    /* In bytes a second: what is fetched, what is written back, and what the CPUs' domains allow.
     */
    double memory_traffic, memory_written, memory_bandwidth;
    /* These are of the first replication of a recording, and are not stored. */
    RoutineUse *routines;
    size_t routine_count;
    float busy_cpus[RUN_SLICES];
    LockResult *locks;
    size_t lock_count;
    ARRAY(Interval) intervals;
    ARRAY(Sample) samples;
    NamedValues model_settings, run_settings;

    /* Only in a comparison. */
    const char *source, *baseline;
    double throughput_ratio;
} Run;

#define ADVICE_FOR_LOCK "lock"
#define ADVICE_FOR_LINE "line"
#define ADVICE_FOR_ROUTINE "routine"
#define ADVICE_FOR_MEMORY "memory"
#define EVERY_LOCK "*"

typedef struct {
    const char *lock; /* or whatever else is changed */
    const char *change, *assumes;
    const char *set; /* the argument of --set that makes the change */
    double gain, gain_ci95;
    bool is_upper_bound;
    const char *sort, *action, *place; /* stored results may lack these */
} Advice;

static inline bool advice_is(const Advice *advice, const char *sort) {
    return strcmp(advice->sort ? advice->sort : ADVICE_FOR_LOCK, sort) == 0;
}

static inline bool advice_is_for_row(const Advice *advice) {
    return advice_is(advice, ADVICE_FOR_LOCK) || advice_is(advice, ADVICE_FOR_LINE);
}

/* A smaller gain is not worth anyone's work. */
#define WORTHWHILE_GAIN 1.02

static inline bool advice_is_worthwhile(const Advice *advice) {
    double margin = isnan(advice->gain_ci95) ? 0 : advice->gain_ci95;
    return advice->gain >= WORTHWHILE_GAIN && advice->gain - margin > 1;
}

/* Work that others wait for, on the most CPUs. Times are in seconds. */
typedef struct {
    const char *name, *callers, *set;
    double seconds, start, end;
    double gain;    /* if it were spread evenly over the CPUs */
    bool is_uneven; /* several threads have it, in unequal shares */
} SerialRoutine;

/* One slice of the run on the most CPUs. */
typedef struct {
    double start; /* in seconds */
    double busy_cpus;
} Slice;

/* A lock's wait per transaction beside theory's, with a cause of their gap taken away. */
typedef struct {
    const char *lock;
    const char *cause; /* NULL for the workload as it is */
    const char *model, *variant;
    double simulated, theory;
    double explains; /* the share of the gap that has gone */
} Finding;

/* Shard I of N has the sweep's runs I, I + N, and so on. */
typedef struct {
    uint32_t index, count; /* 0 for a whole sweep */
    size_t sweep_runs;
    uint64_t fingerprint;
} Shard;

/* The speed-up on the most CPUs, by the gloomy and the hopeful reading of a recording's doubts. */
typedef struct {
    double least, most; /* 0 if there is no range */
    const char *cause;  /* what widens it most; NULL unless it is wide */
} SpeedupRange;

/* Whether it is worth a word. */
static inline bool range_is_wide(SpeedupRange range) {
    return range.most > 1.2 * range.least;
}

/* A real run beside the prediction for it. */
typedef struct {
    uint32_t cpus;              /* 0 if there was none */
    double measured, predicted; /* speed-ups */
} RealityCheck;

typedef enum {
    SORT_SWEEP,       /* throughput and locks, at one or more CPU counts */
    SORT_LOCKS,       /* locks with no throughput, as from lock_stat */
    SORT_ANALYSIS,    /* a trace's own figures, then theory's */
    SORT_COMPARISON,  /* each run has a baseline */
    SORT_EXPLANATION, /* there are findings */
} ResultsSort;

typedef struct {
    const char *source, *name;
    const char *machine;     /* NULL unless they were simulated */
    const char *version;     /* of the smpsim that made them; NULL for this one */
    const char *confidence;  /* "high" or "low" for a recording; else NULL */
    const char *transaction; /* what one is, if they are of a trace */
    CommandEnd command;      /* that was recorded or monitored */
    SpeedupRange range;
    RealityCheck check;
    ResultsSort sort;
    bool is_machine_changed, is_partial;
    uint64_t seed;
    Run *runs; /* grouped by variant, CPU counts rising */
    size_t run_count;
    Note *notes;
    size_t note_count;
    Shard shard;

    bool has_advice; /* it was sought, though there may be none to give */
    Advice *advice;  /* best first */
    size_t advice_count;
    const char *conclusion, *next_limit;
    SerialRoutine *serial; /* best first */
    Slice *course;
    size_t serial_count, slice_count;
    Finding *findings; /* by lock */
    size_t finding_count;
    Arena arena;
} Results;

/* The runs of one variant, CPU counts rising. */
typedef struct {
    const Run *runs;
    size_t count;
} Curve;

/* The curve that starts at a run. */
Curve curve_from(const Results *results, size_t first_run);

static inline const Run *curve_last(Curve curve) {
    return &curve.runs[curve.count - 1];
}

static inline double count_as_number(uint64_t count) {
    return count == UNKNOWN_COUNT ? NAN : (double)count;
}

static inline double size_as_number(uint32_t cpus_or_threads) {
    return cpus_or_threads > 0 ? (double)cpus_or_threads : NAN;
}

static inline size_t shard_run_count(Shard shard) {
    return (shard.sweep_runs + shard.count - shard.index) / shard.count;
}

void counters_add(Counters *into, Counters from);

/* A run of one replication, of which nothing else is known yet. */
Run run_unknown(const char *variant, double step_ns);

/* A row whose counters and histograms are empty, and whose other figures are unknown. */
LockResult lock_result_unknown(const char *name, const char *kind);
void lock_result_free(LockResult *lock);

double run_transactions_per_second(const Run *run);

/* NULL if the run has no such lock. */
const LockResult *run_find_lock(const Run *run, const char *name);

/* Adds another replication of the same experiment, taking over some of its memory. Neither run may
 * have been sorted. Returns false if memory runs out. */
bool run_absorb(Run *into, Run *from);

/* For a run of a sample: multiplies its times and counts, but not its transactions. */
bool run_scale_up(Run *run, const Model *model);
/* Puts the most waited-for locks and sites first, and drops sites that never tried. */
void run_sort(Run *run);

void run_free(Run *run);

/* These return false if memory runs out. The first makes room for runs, and adds none. */
bool results_init(Results *results, const Scenario *scenario, const char *source, size_t runs);
bool results_add_note(Results *results, Note note);
bool results_add_notes_of(Results *results, const Scenario *scenario);
bool results_warn(Results *results, const char *format, ...) PRINTF_LIKE(2);

/* Lowers the confidence. The text, which may be NULL for lack of memory, follows the other doubts.
 */
bool results_add_doubt(Results *results, const char *text);

/* The first reason for low confidence, which is the first note; or NULL. */
const char *results_doubt(const Results *results);

/* Whether that reason is that the command failed. */
bool results_are_of_failure(const Results *results);

/* The serial routine that accounts for a fair part of the time; or NULL. */
static inline const SerialRoutine *results_main_routine(const Results *results) {
    return results->serial_count > 0 && results->serial->gain >= 1.1 ? results->serial : NULL;
}

static inline bool limit_is(Limit limit, LimitCause cause) {
    return limit.cause && strcmp(limit.cause, LIMIT_CAUSES[cause]) == 0;
}

static inline bool limit_is_row(Limit limit) {
    return limit_is(limit, LIMIT_LOCK) || limit_is(limit, LIMIT_LINE);
}

/* What a run is compared with: the first run that has its CPU count, or, if no other variant has
 * that count, the last run of the first variant. */
const Run *results_baseline(const Results *results, const Run *run);

void results_free(Results *results);
