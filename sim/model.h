/* Everything that a simulation needs, as plain read-only data. */
#pragma once

#include "sim/machine.h"
#include "sim/program.h"

typedef struct LockKind LockKind;
typedef struct ExcerptPlan ExcerptPlan;
typedef struct Weights Weights;

typedef enum { QUEUES_GLOBAL, QUEUES_PER_CPU } QueueLayout;
typedef enum { NOTIFY_ONE, NOTIFY_IDLE, NOTIFY_ALL } NotifyPolicy;

typedef struct {
    QueueLayout queues;
    NotifyPolicy notify;
    Ticks quantum;
    bool wakes_preempt;
} SchedulerSpec;

typedef struct {
    const char *name;
    double amount;
} NamedAmount;

typedef struct {
    NamedAmount *items;
    size_t count;
} NamedAmounts;

typedef struct {
    const char *name;
    const LockKind *kind;
    Ticks spin, backoff;
    Ticks hand_over; /* from a writer's winning it until the hold begins */
    Preference prefer;
    uint32_t members; /* like locks that share this row and these options */
    uint64_t shards;  /* of each member */
    uint64_t lines;   /* of data that move with the lock */
    double hold_scale;
    double
        stands_for; /* each of its ops, for so many of the program's; 0 unless samples found it */
    bool is_private, is_removed, is_preemptible;
    bool is_per_cpu; /* there is one for each CPU, and a wake-up takes that of the woken thread */
    /* A slice does not end while a thread holds or wants it, unless it has waited a whole one. */
    bool defers_preemption;
    /* Above 1, a sample has so many times its share of this lock's holds, each that much shorter.
     * Its costs shrink likewise. */
    uint32_t shortening;
    bool is_falsely_shared; /* a line whose threads use different bytes of it */
    bool spreads_evenly;    /* over its shards, whatever its skew */

    /* What follows from the programs and the scenario, rather than being an option. */
    bool is_in_kernel, is_in_wake_path, is_in_dispatch_path;
    bool is_line, is_read, is_spin_given;
    const double
        *skews; /* by member, the share of its load that is one key's; NULL if none has any */
    bool has_one_user;      /* in a recorded replay, each lock of the row has a single user */
    NamedAmounts nested_in; /* with the share of its acquisitions, if that is known */
} LockSpec;

/* As the results have it. */
const char *sharing_of(const LockSpec *lock);

typedef struct {
    const char *name;
    uint32_t lock;
} SiteSpec;

/* A program, with the model's numbers for its sites and signals. */
typedef struct {
    const Program *program; /* NULL for an empty kernel path */
    const uint32_t *sites, *signals;
    const uint32_t *members; /* by site: which of its row's locks it takes */
} LinkedProgram;

typedef enum {
    REPLAY_RECORDED, /* each recorded thread runs once */
    REPLAY_CLONE,    /* threads loop, drawing recorded transactions */
    REPLAY_NONE,     /* threads loop over a transaction written in Lua */
} Replay;

typedef struct Group {
    const char *name;
    LinkedProgram code;
    Replay replay;
    uint64_t threads, threads_per_cpu; /* one of them is 0 */
    bool is_background;                /* its transactions do not count */
    bool is_saturated;                 /* it skips its I/O waits and sleeps */
    bool allows_excerpts;              /* of a long trace, in place of the whole */
    bool is_spread;                    /* thread i is pinned to CPU i */
    uint32_t pin_count;                /* else thread i is pinned to pins[i], if there are any */
    const uint32_t *pins;
    double traffic_scale;
    uint32_t spread_routine; /* whose work idle CPUs share; numbered from 1, and 0 is none */
} Group;

typedef struct {
    uint64_t transactions, warmup; /* unused if every thread is recorded */
    /* If the length is a default, the run is cut short once it has had this many events, and
     * enough transactions. Else 0. */
    uint64_t event_budget, enough_transactions;
    bool may_cut_warmup;
    uint64_t replications, seed;
    double precision; /* 0, or the widest interval wanted, as a share of the throughput */
    uint64_t max_replications;
    double to_beat;       /* a throughput. Unless it is 0, a run whose interval is below it stops */
    Ticks interval;       /* 0 for none */
    bool is_step_by_step; /* no CPU runs ahead: the plain path, which tests hold the fast one to */
} RunSpec;

/* One thing that a result was made with, under its scenario key. */
typedef struct {
    const char *key;
    enum { VALUE_NUMBER, VALUE_FLAG, VALUE_TEXT } type;
    double number;
    const char *text;
} NamedValue;

typedef struct {
    NamedValue *items;
    size_t count;
} NamedValues;

typedef struct Model {
    Machine machine;
    /* Unless it is NULL, this has a recording's default machine beyond the CPUs of its host, and
     * that has the host's own. */
    const struct Model *on_host;
    uint32_t host_cpus;
    Reading reading;
    SchedulerSpec scheduler;
    LinkedProgram paths[PATH_COUNT];
    const Group *groups;
    const LockSpec *locks;
    const SiteSpec *sites;
    const char *const *signals;
    uint32_t group_count, lock_count, site_count, signal_count;
    Ticks whole_quantum;    /* if a sample's is shorter; else 0 */
    double commits_each;    /* the transactions that a commit stands for; usually 1 */
    uint32_t sample_factor; /* its trace has one part in so many of each thread; usually 1 */
    const ExcerptPlan *excerpt_plan; /* if each replication is of an excerpt; else NULL */
    const Weights *weights; /* if its clones make short runs that count by these; else NULL */
    NamedValues settings;
} Model;

/* One point of a sweep. */
typedef struct {
    const char *variant;
    uint32_t cpus;
    const Model *model;
    RunSpec run;
    NamedValues settings; /* besides the model's */
} Experiment;

/* Something that the user should know about the results. */
typedef struct {
    const char *text;
    bool is_warning; /* it limits how far they can be trusted */
    bool lowers_confidence;
} Note;

/* A note that opens with these words is dropped from results that something else holds back. */
#define FEW_THREADS_OPENING "The recording has fewer threads"

/* A whole sweep: the base variant first, and CPU counts rising within each variant. */
typedef struct {
    const char *name;
    const char *file;        /* for errors */
    const char *transaction; /* what one is, in its first trace; NULL if it has none */
    bool has_recording;
    CommandEnd command; /* of its recordings; a failed one, if there is any */
    ARRAY(Experiment) experiments;
    ARRAY(Note) notes;
    Doubts doubts;             /* those of its base variant that have a size */
    ARRAY(const char *) files; /* all that were read */
    Program *programs;
    Arena arena;
} Scenario;

/* Whether its threads are the trace's own, which end, rather than loop. */
static inline bool group_runs_once(const Group *group) {
    return group->replay == REPLAY_RECORDED;
}

static inline bool group_is_cloned(const Group *group) {
    return group->replay == REPLAY_CLONE;
}

static inline bool group_has_trace(const Group *group) {
    return group->replay != REPLAY_NONE;
}

/* Clones of threads that depend on each other keep their roles: the recorded threads that have
 * transactions. Returns how many roles there are, or 0 if all clones are alike. */
uint32_t group_role_count(const Group *group);

uint64_t group_thread_count(const Group *group, uint32_t cpus);
uint64_t model_thread_count(const Model *model, uint32_t cpus);

/* The first group whose trace was made by the recorder, or NULL. */
const Group *model_recording(const Model *model);

/* Whether a run ends with its recorded threads, rather than after a number of transactions. */
bool model_runs_to_end(const Model *model);

static inline bool model_takes_short_cut(const Model *model) {
    return model->excerpt_plan || model->weights;
}

static inline size_t model_program_count(const Model *model) {
    return (size_t)PATH_COUNT + model->group_count;
}

/* The kernel paths, then the groups. */
static inline const LinkedProgram *model_program(const Model *model, size_t number) {
    return number < PATH_COUNT ? &model->paths[number] : &model->groups[number - PATH_COUNT].code;
}

/* How many of the experiments belong to the base variant. */
size_t scenario_base_count(const Scenario *scenario);

void scenario_free(Scenario *scenario);

/* What one transaction of a trace may be, in words. */
#define WHOLE_RECORDING "the whole recording"
#define ONE_REQUEST "a request"
#define UP_TO_A_COMMIT "the work up to a commit mark"
