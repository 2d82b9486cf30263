/* What threads execute: compact ops, compiled from Lua or from a trace. A program names its own
 * locks and is never changed by a run, so all threads, variants and jobs share one copy. */
#pragma once

#include "base/command_end.h"
#include "base/error.h"
#include "base/names.h"
#include "base/number_map.h"
#include "sim/distribution.h"
#include "sim/doubts.h"
#include "sim/flow.h"
#include "sim/op.h"
#include "sim/ticks.h"

typedef enum { PREFER_READERS, PREFER_WRITERS, PREFER_NEITHER } Preference;

/* Ends with NULL. */
extern const char *const PREFERENCE_NAMES[];

typedef enum { PATH_INTERRUPT, PATH_WAKE, PATH_DISPATCH, PATH_COUNT } KernelPath;

/* Ends with NULL. */
extern const char *const KERNEL_PATH_NAMES[];

enum { NOT_PINNED = -1 };

#define UNKNOWN_ROUTINE "(unknown)"

typedef struct {
    const char *default_kind, *default_kind_place; /* from a trace's `lock` line, or NULL */
    const char *row;                               /* that it shares with like locks, or NULL */
    uint32_t default_lines, stands_for;
    uint8_t default_prefer; /* a Preference */
    float default_spin_ns, default_backoff_ns;
    float skew; /* the share of its load that is one key's, if the trace says */
    uint32_t acquiring_ops, last_nesting;
    bool is_line;  /* ops access it, and none takes it */
    bool is_taken; /* the other way round */
    bool is_falsely_shared, is_unpreempted, is_unsampled, is_private, is_per_cpu;
    bool is_read;      /* some op takes it shared */
    bool has_one_user; /* just one of several recorded threads uses it */
} LockUsage;

typedef struct {
    const char *name;
    const char *busiest; /* the routine in which it works most, or NULL */
    uint32_t first_op;
    uint32_t first_entry, entry_count; /* its own transactions */
    int32_t pinned_cpu;
} RecordedThread;

/* A piece of work that any thread of its pool may do. */
typedef struct {
    uint32_t pool, first_op;
    uint64_t turn;
} PoolItem;

#define NO_ROUTINE_NAME "-"

/* Code that a person could share out among the CPUs. */
typedef struct {
    const char *name;
    const char *callers; /* innermost first; or NULL */
} NamedRoutine;

/* A cost of the machine that recorded a trace. */
typedef struct {
    const char *key, *place;
    double nanoseconds;
} RecordedCost;

typedef struct Program {
    ARRAY(Op) ops;
    ARRAY(Distribution) distributions;
    Names locks;
    ARRAY(LockUsage) lock_usage;
    Names sites;   /* the scope is the lock */
    Names signals; /* the scope is a SignalType */

    NumberMap nestings; /* pairs of a lock and one that is taken directly under it */
    ARRAY(uint32_t) nesting_counts;

    ARRAY(uint32_t) entries; /* where a looping thread may start a transaction */
    ARRAY(RecordedThread) threads;
    Names pools;
    ARRAY(PoolItem) pool_items; /* by pool, and then by turn */
    ARRAY(Flow) flows;
    ARRAY(Reuse) reuses;
    Names routine_names;
    ARRAY(NamedRoutine) routines; /* numbered like those */
    double host_cache;            /* in bytes; 0 if it is not known */
    ARRAY(RecordedCost) costs;
    ARRAY(RecordedCost) other_costs; /* that the calibration found too, at other moments */
    ARRAY(const char *) warnings;    /* from its recording */
    Doubts doubts;
    uint32_t host_cpus;                /* of the machine that recorded it; 0 if that is not known */
    CommandEnd command;                /* that was recorded */
    struct Program *paths[PATH_COUNT]; /* that were traced, or NULL. Each thread is one run */
    uint64_t commit_count;             /* of a trace */
    double commits_each;    /* the transactions that a commit stands for; 0 if it is just one */
    uint32_t sample_factor; /* it has one part in so many of each thread; 0 if it has all */
    bool has_commits, has_dependencies;
    bool is_server;    /* its commits are requests, and its idle time was left out */
    bool was_examined; /* for what a replay leaves out */
    bool was_sampled;  /* for shared cache lines and hidden locks */
    bool is_deep;      /* its shared cache lines were looked for too */
    bool has_kernel;   /* the operating system was traced with it */
    bool has_units;    /* else a trace loads the same whatever the length of a step */
    uint32_t most_held, deepest_loop;
    double ops_per_transaction; /* on average */
    double rarest_op; /* how often it runs in a transaction, on average, if less than once */
    double share_outside_transactions; /* of a trace's work */

    bool last_op_is_open; /* its work can still be filled in */
    Arena arena;
    struct Program *next; /* for the owner's list */
} Program;

Program *program_new(void);
void program_free(Program *program);

/* The builders below fail at a limit or when memory runs out. The caller adds the place. */
bool program_add(Program *program, OpCode code, uint32_t operand, uint32_t value, Error *error);
bool program_add_timed(Program *program, OpCode code, Distribution duration, Error *error);
/* Its reuses are those that are added next. */
bool program_add_flow(Program *program, Flow flow, uint32_t *operand, Error *error);
bool program_add_entry(Program *program, uint32_t first_op, Error *error);
bool program_lock(Program *program, const char *name, uint32_t *lock, Error *error);
/* Notes that the op uses the lock, and fails if others use it as the other sort of thing. */
bool program_note_use(Program *program, uint32_t lock, OpCode code, Error *error);
bool program_site(Program *program, uint32_t lock, const char *name, uint32_t *site, Error *error);
bool program_pool(Program *program, const char *name, uint32_t *pool, Error *error);
bool program_signal(Program *program, SignalType type, const char *name, uint32_t *signal,
                    Error *error);

static inline bool program_is_recording(const Program *program) {
    return program->costs.count > 0;
}

/* How long the op works or blocks for, on average. */
static inline double program_ticks_of(const Program *program, Op op) {
    if (!OP_TRAITS[op.code].then_works && op_effect(op) != EFFECT_BLOCKS)
        return 0;
    return op.value < FIRST_DISTRIBUTION
               ? op.value
               : program->distributions.items[op.value - FIRST_DISTRIBUTION].mean;
}

/* The position of the next op, for use as a target. */
uint32_t program_label(Program *program);
