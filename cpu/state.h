/* The state of a running simulation, private to cpu/.
 *
 * Each CPU has at most one event: the moment when what it is running has finished its current step.
 * A CPU that is idle, or spinning with no time limit, has none. What it runs is a Thread: one of
 * the workload's, or the CPU's own kernel thread, which executes the kernel paths. */
#pragma once

#include "cpu/drift.h"
#include "cpu/durations.h"
#include "cpu/limit.h"
#include "cpu/observe.h"
#include "cpu/pace.h"
#include "cpu/routines.h"
#include "cpu/simulate.h"
#include "locks/lock.h"
#include "sched/scheduler.h"
#include "sim/event_queue.h"
#include "sim/timers.h"
#include "sim/weights.h"

/* What a site has counted since the last interval. Times are ticks. */
typedef struct {
    uint64_t acquisitions, contentions;
    double hold_total, wait_total;
} SiteCounts;

/* A place in a program that takes or releases a lock. */
typedef struct {
    Lock *locks; /* the lock's shards; NULL if it is private or removed, and so never makes anyone
                    wait */
    const LockSpec *spec;
    LockWorld *world;
    LockResult *row; /* NULL if it is removed */
    uint32_t member, shards;
    uint32_t skew; /* in 2^-32: how often a request is for the hot key, which has the first shard */
    bool is_plain; /* a `spin` lock that costs and scales nothing, which the hot loop inlines */
    bool is_simple; /* it is plain, and has no shards */
    bool is_usual;  /* it is neither plain nor private, and scales or adds nothing */
    bool may_sleep; /* these three are its kind's */
    LockRoutine *acquire, *release;
    SiteCounts counted;
    Durations *holds, *waits; /* those of its lock's row in the results */
    uint64_t *by_thread;      /* how often each thread has taken its lock */
    NamedCounters *site_row;
    Line *lines; /* for each shard, if it is a line; else NULL */
} Site;

struct Hold {
    Site *site;
    Lock *lock;
    Ticks requested, acquired;
    bool is_plain, has_overstayed, was_suspended, is_shared;
    uint32_t acquired_on; /* the CPU on which it got the lock; only set if it had to wait */
};

/* An event, which works as a semaphore, or a barrier. */
typedef struct {
    TaskList waiters;
    uint64_t level; /* an event's unused posts; the arrivals at a barrier */
    uint32_t users; /* threads whose program mentions it */
    uint32_t number;
} Signal;

/* What a thread does when its CPU's event comes. */
typedef enum {
    STAGE_READY, /* executes its next op */
    STAGE_ACQUIRING,
    STAGE_ACQUIRED,
    STAGE_FETCHED, /* the data that moves with the lock */
    STAGE_RELEASING,
    STAGE_RELEASED,
    STAGE_STALLED, /* on a cache line */
    STAGE_KERNEL,  /* a kernel thread, at the end of a duty */
    STAGE_FINISHED,
} Stage;

/* The hot loop needs only the first two cache lines. */
struct Thread {
    _Alignas(64) const Op *next_op;
    Site *sites;
    const Distribution *distributions;
    Hold *holds_end; /* the last hold may be one that it is still acquiring or releasing */
    Sampler sampler;
    Ticks drawn_work; /* after the plain lock or the line that it waits for; drawn early */
    uint8_t stage;
    uint8_t working_as;    /* the Activity of its work */
    uint8_t counted_flags; /* COMMIT_COUNTS, unless it is in the background */
    uint8_t paused_in;     /* an Activity, beside `paused_with` */
    bool is_scaled;
    bool is_asleep;      /* on a lock */
    bool spins_on_event; /* from its wait until it runs again */
    bool is_spread;      /* its routine is */

    Contender contender;
    Cpu *cpu;             /* where it runs, or last ran */
    const Op *only_entry; /* its transaction's first op, if it has just one and is measured */
    uint64_t commits;     /* since measuring began */
    const Op *ops;
    uint32_t number;
    uint32_t entry_count; /* 0 unless it loops */

    const uint32_t *entries;
    double work_scale;        /* by the core's speed, its locks' scales and its slowdown */
    double slowdown;          /* its CPU's, as applied to its current step */
    Stream *stream, *streams; /* that of its work now, or NULL; and its group's */
    uint32_t routine, number_in_group;
    Hold *holds;
    uint32_t *rounds, *rounds_end; /* a stack of the rounds that each open loop has left */
    Random shard_random;           /* apart, so that sharding a lock changes no other draw */

    Task task;
    Ticks paused_with; /* while it is not running: what is left of its step, or NEVER */
    Signal *awaited;
    const Cpu *waking_cpu; /* the CPU that is about to make it runnable, if one is */
    const LinkedProgram *code;
    const Group *group;            /* NULL for a kernel thread */
    uint32_t *next_items;          /* its group's: by pool, the first item that nobody has taken */
    const Op *after_pool;          /* while it does a pool's items: where its own ops go on */
    Ticks switched_at, last_burst; /* when it last came on or off a CPU, and for how long it ran */
    Ticks time_on_cpus;            /* up to then, since measuring began */
    CriticalPath path;
    uint64_t visited; /* for the search for deadlocks */
};

typedef enum {
    DUTY_NONE,
    DUTY_INTERRUPT,
    DUTY_WAKE_COST,
    DUTY_WAKE_PATH,
    DUTY_DISPATCH,
    DUTY_SWITCH,
} Duty;

/* In place of an op's code, where the CPU's next event is not simply an op. */
enum { OP_UNKNOWN = UINT8_MAX };

struct Cpu {
    _Alignas(64) Thread *running; /* `thread`, `kernel`, or NULL when idle */
    /* A copy of the op that `running` executes at the CPU's event, or OP_UNKNOWN. It lets the host
     * find out two loads sooner what the event is. */
    Op upcoming;
    uint32_t number, leaf;
    uint8_t activity;
    bool is_busy;                /* as its siblings last heard */
    bool has_pending;            /* one of the duties below is waiting to begin */
    Ticks spent[ACTIVITY_COUNT]; /* add the time now to get the current activity's total */

    Ticks ahead_until; /* its activity begins then, if that is still to come: see locking.h */

    double slowdown; /* see pace.h */
    CpuPace *pace;
    Cpu *sibling; /* the next in a ring of its core's CPUs */

    Thread *thread, *kernel;
    Duty duty;
    TaskList to_wake, completions, alarms;
    bool must_dispatch;
    bool has_slice_timer;
    Ticks slice_end; /* NEVER if no slice has begun */
    uint64_t sleeps_before_slice;
};

/* With an even number of cache lines each, their hot parts would crowd into a few of the host's
 * cache sets. */
_Static_assert(sizeof(void *) < 8 || (sizeof(Thread) / 64 % 2 == 1 && sizeof(Cpu) / 64 % 2 == 1),
               "each has an odd number of cache lines");

typedef enum { TIMER_IPI, TIMER_SLICE, TIMER_IO, TIMER_SLEEP } TimerKind;

typedef struct {
    bool has_begun;
    uint64_t warmup, transactions; /* as planned, unless the run was cut short */
    Ticks began, interval_began, interval_ends;
    uint64_t commits; /* up to the last milestone */
    uint64_t batch;   /* the commits between that milestone and the next */
    Ticks batch_began;
    uint64_t commits_before_interval;
    Weight weight_before; /* the measuring, if the model has weights */
} Measurement;

typedef struct {
    uint64_t events, next_look;
    uint64_t position, events_at_last_move;
    uint64_t searches;
    Ticks last_look;
} Watchdog;

struct Simulation {
    Ticks now;
    Ticks pause_after;    /* the hot loop returns before any later event */
    bool is_step_by_step; /* no CPU may run ahead */
    EventQueue events;
    /* In the order of the event queue's leaves, which is random: else neighbours, such as siblings,
     * would be next to each other in every tie, and stay so in a lock's queue for ever. */
    Cpu *cpus;
    uint64_t commits_to_milestone;
    const Observer *observer;
    Random transaction_random;
    Weight drawn_weight; /* of the clones' transactions, if the model has weights */

    LockWorld world;
    Cpu *signaller; /* the CPU that is running a lock algorithm */
    Scheduler scheduler;
    Timers timers;
    uint32_t *leaves; /* by CPU number */
    bool needs_slices, has_slowdown, has_plain_locks;
    bool scales_costs;        /* its trace is a sample, or has ops that stand for many */
    bool has_switch_watchers; /* locks whose kinds have an on_switch */
    uint32_t next_io_cpu;
    uint64_t sleeps; /* on locks whose holds have their true length */
    Pace pace;
    RoutineWatch *routines; /* NULL unless it replays a recording */
    Occupancy occupancy;

    const Experiment *experiment;
    const Model *model;
    Thread *threads; /* the workload's, then the kernel's */
    uint32_t cpu_count, thread_count;
    uint32_t unfinished; /* threads, not counting the background */
    Site *sites;
    size_t site_count;
    Site *path_sites[PATH_COUNT];
    Signal *signals;
    double
        *stalls_under; /* by row: those on lines during a lock's holds, or minus that for a line */
    Durations *durations;             /* two for each row */
    uint64_t *acquisitions_by_thread; /* a row for each lock */

    Measurement measurement;
    Drift drift;
    Vacancy vacancy;
    Watchdog watchdog;
    Random tie_random;
    bool has_stopped;
    Run *run;
    Error *error;
    Arena arena;
    Ziggurat ziggurat;
};

#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

static inline Thread *thread_of_task(Task *task) {
    return CONTAINER_OF(task, Thread, task);
}

static inline Thread *thread_of_contender(Contender *contender) {
    return CONTAINER_OF(contender, Thread, contender);
}

static inline Cpu *cpu_numbered(const Simulation *sim, uint32_t number) {
    return &sim->cpus[sim->leaves[number]];
}

/* Whether it is a kernel path, or holds or wants a lock that holds off interrupts and time slices.
 */
static inline bool thread_is_shielded(const Thread *thread) {
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        if (hold->site->row && !hold->site->spec->is_preemptible)
            return true;
    return !thread->group;
}

static inline bool thread_keeps_cpu(const Thread *thread) {
    for (const Hold *hold = thread->holds; hold < thread->holds_end; hold++)
        if (hold->site->row && (!hold->site->spec->is_preemptible ||
                                (hold->site->spec->defers_preemption && !hold->has_overstayed)))
            return true;
    return !thread->group;
}

static inline void thread_load(Thread *thread, const LinkedProgram *code, Site *sites) {
    thread->code = code;
    thread->sites = sites;
    thread->next_op = thread->ops = code->program->ops.items;
    thread->distributions = code->program->distributions.items;
    thread->stage = STAGE_READY;
}

/* A row whose ops each stand for many has a world of its own, where time passes that much slower.
 * So its costs, and the queues that they make, keep their proportion to the gaps between its ops.
 */
HOT_INLINE LockWorld *world_at(const Simulation *sim, const Site *site) {
    site->world->cache.now = UNLIKELY(site->spec->stands_for > 0)
                                 ? (Ticks)((double)sim->now / site->spec->stands_for)
                                 : sim->now;
    return site->world;
}

HOT_INLINE Ticks time_outside(const LockSpec *row, Ticks duration) {
    return UNLIKELY(row->stands_for > 0) && duration != NEVER
               ? round_ticks((double)duration * row->stands_for)
               : duration;
}

/* Ends the run after the current event. It has failed if the error is set. */
static inline void simulation_stop(Simulation *sim) {
    sim->has_stopped = true;
    sim->pause_after = -1;
}

static inline void simulation_run_out_of_memory(Simulation *sim) {
    (void)FAIL_NO_MEMORY(sim->error);
    simulation_stop(sim);
}

/* For any duration. */
Ticks draw_duration(const Simulation *sim, Thread *thread, uint32_t value);

HOT_INLINE Ticks draw_unscaled_work(const Simulation *sim, Thread *thread, uint32_t value) {
    if (value < FIRST_DISTRIBUTION)
        return value;
    uint64_t mean = thread->distributions[value - FIRST_DISTRIBUTION].fixed_mean;
    return LIKELY(mean) ? sampler_draw_exponential(&thread->sampler, mean, &sim->ziggurat)
                        : draw_duration(sim, thread, value);
}

HOT_INLINE Ticks draw_work(const Simulation *sim, Thread *thread, uint32_t value) {
    Ticks work = draw_unscaled_work(sim, thread, value);
    return UNLIKELY(thread->is_scaled) ? round_ticks((double)work * thread->work_scale) : work;
}

HOT_INLINE void cpu_set_activity(Cpu *cpu, Ticks now, Activity activity) {
    cpu->spent[cpu->activity] += now;
    cpu->spent[activity] -= now;
    cpu->activity = (uint8_t)activity;
}

static inline bool activity_is_busy(Activity activity) {
    return activity == ACTIVITY_WORK || activity == ACTIVITY_OVERHEAD;
}

HOT_INLINE Stream *stream_of_cpu(const Cpu *cpu) {
    return cpu->activity == ACTIVITY_WORK ? cpu->running->stream : NULL;
}

HOT_INLINE bool cpu_is_helped(const Cpu *cpu) {
    return cpu->activity == ACTIVITY_WORK && UNLIKELY(cpu->running->is_spread) &&
           pace_may_help(cpu->running);
}

/* Whether what it has begun to do changes other CPUs' pace. */
HOT_INLINE bool cpu_has_news(const Cpu *cpu) {
    return cpu->is_busy != activity_is_busy(cpu->activity) ||
           cpu->pace->stream != stream_of_cpu(cpu) || cpu->pace->is_helped != cpu_is_helped(cpu);
}

/* That, or they have changed its own. */
HOT_INLINE bool cpu_changes_pace(const Simulation *sim, const Cpu *cpu) {
    if (!sim->has_slowdown)
        return false;
    bool has_news = sim->pace.has_only_siblings ? cpu->is_busy != activity_is_busy(cpu->activity)
                                                : cpu_has_news(cpu);
    return has_news || (cpu->activity == ACTIVITY_WORK && cpu->running->slowdown != cpu->slowdown);
}

/* For an activity whose length has yet to be drawn, and which begins at `ahead_until`. */
HOT_INLINE void cpu_begin_ahead(Simulation *sim, Cpu *cpu, Activity activity) {
    cpu_set_activity(cpu, cpu->ahead_until, activity);
    if (UNLIKELY(sim->observer))
        observe_activity(sim, cpu, activity, cpu->ahead_until);
    if (UNLIKELY(cpu_changes_pace(sim, cpu)))
        pace_prepare_work(sim, cpu);
}

/* Has the CPU spend a duration, which may be NEVER, before its next event. */
HOT_INLINE void cpu_proceed(Simulation *sim, Cpu *cpu, Activity activity, Ticks duration) {
    cpu_set_activity(cpu, sim->now, activity);
    if (UNLIKELY(sim->observer))
        observe_activity(sim, cpu, activity, sim->now);
    cpu->upcoming.code = OP_UNKNOWN;
    if (duration == NEVER)
        event_queue_clear(&sim->events, cpu->leaf);
    else
        event_queue_set(&sim->events, cpu->leaf, sim->now + duration);
    if (UNLIKELY(cpu_changes_pace(sim, cpu)))
        pace_update(sim, cpu);
}
