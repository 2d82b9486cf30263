/* What a program's threads did, whichever source saw it, on its way to becoming a trace.
 *
 * A source adds threads, objects and events. history_resolve then works out who woke whom and
 * which holds are safe to replay, and lock_trace.h writes that down. Threads and objects are
 * numbered from 1, and 0 stands for none. */
#pragma once

#include <stdlib.h>

#include "base/number_map.h"
#include "capture/history/event.h"
#include "sim/program.h"

/* What a thread's work is like from some point on. Each is numbered from 1, and 0 is none. */
typedef struct {
    uint64_t at_work;
    uint32_t routine, flow;
} Stretch;

typedef struct {
    const char *name;
    ARRAY(Event) events;
    ARRAY(Stretch) stretches;
    uint32_t routine;            /* the same for threads that began in the same code */
    int32_t id;                  /* the kernel's, if it is known */
    const char *busiest_routine; /* or NULL */
    bool was_cut_off;            /* by an exit, a kill or the end of the recording */
    bool keeps_house;            /* it is a runtime's own, and only wakes to look round */
    bool is_path;       /* it is no thread, but one run of the kernel's path of that name */
    uint64_t exit_work; /* the last of its work, in which the kernel ends its process */
    /* Resolving sets these. */
    bool is_spawned; /* another thread's events start it */
    bool is_busy;    /* it does a fair part of the work */
    uint64_t work, spawned_at, ended_at;
    uint64_t chain;      /* the longest of work that leads to its end */
    uint32_t generation; /* the same for threads that were started together */
    uint32_t pool;       /* the number of the first of its members, or 0 */
    bool has_items;      /* of OpenMP, whose pools are its own */
    uint64_t queue;      /* where that pool's items are taken: see queue_key */
} HistoryThread;

#define SEVERAL_USERS UINT32_MAX

/* A kernel's object may stand for one that each task has, or each CPU. */
typedef enum { SCOPE_SHARED, SCOPE_PRIVATE, SCOPE_PER_CPU } ObjectScope;

typedef struct {
    uint64_t address; /* that its source knows it by */
    ObjectType type;
    uint32_t origin; /* for its name */
    union {
        uint32_t parameter; /* whichever of these its type has */
        uint32_t barrier_size;
        uint32_t first_units; /* of a semaphore, when it was made */
        uint32_t futex_site;
        uint32_t is_of_team;        /* a spin word that stands for OpenMP's barriers */
        uint32_t spin_ns;           /* of an adaptive mutex; 0 if it is not known */
        uint32_t is_falsely_shared; /* of a line */
    };
    uint64_t place; /* in the program's memory, if samples may meet it there */
    uint8_t scope;
    bool is_static;      /* a line, whose address is fixed */
    bool is_first_life;  /* at its address */
    bool has_varied;     /* a futex that was slept on for more than one value */
    bool is_priced;      /* a word that is a hidden lock, whose holds samples weigh */
    bool is_signal;      /* a word that is taken as a lock is, but that other threads give */
    uint32_t lines;      /* that a hold fetches one after another, if samples have shown any */
    uint32_t stands_for; /* as its strand does, if samples found it; else 0 */
    /* Resolving sets these. */
    uint32_t user; /* the one thread that took the lock, or SEVERAL_USERS */
    uint64_t acquisitions, held_work, nowait_work;
    uint32_t first_value; /* the posts that a replay starts with */
    bool is_handed_over;  /* a lock that one thread takes and another releases */
    bool is_flag_lock;    /* a mutex that stands for the lock that is built on it */
    bool is_lent;         /* a semaphore whose units each thread gives back itself */
    bool is_linked;       /* a semaphore whose takes each wait for one post */
    bool is_unseen_lock;  /* a futex */
    bool is_unsampled;    /* a sample has all its holds, each shortened */
    const char *row;      /* once the locks are named */
    double skew;          /* likewise: the share of its load that is taken to be a single key's */
    const char *name;     /* in the trace, once the locks are declared */
} SyncObject;

typedef struct {
    Event *event;
    uint32_t thread;
} Moment;

typedef ARRAY(Moment) Moments;

/* In a replay, one event cannot happen before the other has. */
typedef struct {
    Moment cause, wait;
    uint32_t number; /* 0 unless either end may run on any thread of a pool */
} Link;

typedef ARRAY(Link) Links;

/* Its place is a site's name, a lock's row, or that text. */
typedef struct {
    DoubtKind kind;
    double size;
    uint32_t site, lock;
    const char *place;
} HistoryDoubt;

/* An access to a line, or a hold of a hidden lock, so long after its snippet began. */
typedef struct {
    float ns, hold_ns;
    uint32_t object;
    EventType type;
    const char *site;
} StrandStep;

/* What one burst showed of one row. */
typedef struct {
    float ns;
    uint32_t count;
    StrandStep *steps;
} Snippet;

/* A row that samples found: see weave.h. */
typedef struct {
    const Snippet *snippets; /* by burst */
    uint32_t stands_for;
} Strand;

typedef struct {
    uint32_t thread;
    uint64_t at_work;
} BurstPlace;

enum { MOST_STRANDS = 8 };

typedef struct {
    ARRAY(HistoryThread) threads;
    ARRAY(SyncObject) objects;
    NumberMap places;       /* addresses, those of cache lines apart */
    ARRAY(uint32_t) living; /* by place: the object that is there now, or 0 */

    bool starts_late; /* the program was already running */
    bool is_deep;     /* its atomics, its spinning and its shared lines were all seen */
    bool has_kernel;  /* likewise, and the kernel's too. Its source has named its rows */
    /* Its threads took turns by their own clocks, so each wait is one that many CPUs would see. */
    bool is_in_step;

    double unit_ns; /* of work and time; 0 if the times only put the events in order */
    /* Its flooded holds are one in so many, each stretched over the time of all. Usually 1. */
    uint32_t thinning;
    uint64_t merged_commits; /* into those that it has */
    bool has_several_processes;
    bool has_file_waits; /* a thread's write to a file has waited for another's */
    uint32_t threads_without_start, processes_without_start; /* that was seen */

    Links links, links_by_wait; /* once resolved, in the order of those events' addresses */
    uint64_t first_time, last_time, work;
    uint64_t longest_chain; /* of work, along starts and joins, and outside pools */
    uint64_t acquisitions, nowait_acquisitions;
    bool has_commits, is_server;
    double fixed_time; /* for which it works by the clock */
    ARRAY(HistoryDoubt) doubts;

    bool is_sampled;
    ARRAY(BurstPlace) bursts;
    ARRAY(Strand) strands;
    ARRAY(NamedRoutine) routines;
    ARRAY(Flow) flows; /* whose rates are by the nanosecond */
    ARRAY(Reuse) reuses;
    Arena arena;
    bool has_failed; /* for lack of memory. Adding to it then does nothing, and gives 0 */
} History;

void history_init(History *history);
void history_free(History *history);

/* Makes sure that the thread, and all with lower numbers, exist. */
void history_add_thread(History *history, uint32_t thread, const char *name);
/* An event with no time comes after all that have been added. */
void history_add_event(History *history, uint32_t thread, Event event);

/* An object's identity is its life, from history_new_object, or else its first use, until
 * the next object at its address. */
uint32_t history_object_at(History *history, uint64_t address, ObjectType type);
uint32_t history_new_object(History *history, uint64_t address, ObjectType type);

#define PUSH_OR_FAIL(history, array, ...) ((history)->has_failed |= !ARRAY_PUSH(array, __VA_ARGS__))

#define FOR_EACH_THREAD(thread, history)                                                           \
    for (uint32_t thread = 1; (thread) < (history)->threads.count; (thread)++)

static inline HistoryThread *thread_at(const History *history, uint32_t thread) {
    return &history->threads.items[thread];
}

static inline SyncObject *object_of_event(const History *history, const Event *event) {
    return &history->objects.items[event->object];
}

static inline bool history_has_thread(const History *history, uint32_t thread) {
    return thread < history->threads.count && history->threads.items[thread].name;
}

static inline uint64_t thread_lifetime(const HistoryThread *thread) {
    return thread->events.count > 0 ? thread->ended_at - thread->events.items[0].time : 0;
}

#define FOR_EACH_EVENT(event, history, thread)                                                     \
    for (size_t place_ = 0; place_ < (history)->threads.items[thread].events.count &&              \
                            ((event) = &(history)->threads.items[thread].events.items[place_]);    \
         place_++)

/* Then what it did may run on another thread in a replay. */
static inline bool thread_shares_work(const HistoryThread *thread) {
    return thread->pool || thread->has_items;
}

/* Only such a thread's own work can be what the others wait for. */
static inline bool thread_may_be_awaited(const History *history, const HistoryThread *thread) {
    return !thread->pool && thread->work > history->work / 100;
}

/* One with no size is left out. */
void history_doubt(History *history, HistoryDoubt doubt);

static inline double share_of_work(const History *history, double work) {
    return work / (double)(history->work + 1);
}

static inline double share_of_run(const History *history, double time) {
    return time / (double)(history->last_time - history->first_time + 1);
}

/* The time for which its threads were blocked with that flag, in all. */
double history_ns_blocked(const History *history, int flag);

/* No replay takes less, in the unit of work. */
double history_least_time(const History *history);
