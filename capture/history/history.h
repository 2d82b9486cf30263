/* What a program's threads did, whichever source saw it, on its way to becoming a trace.
 *
 * A source adds threads, objects and events. history_resolve then works out who woke whom and
 * which holds are safe to replay, and lock_trace.h writes that down. Threads and objects are
 * numbered from 1, and 0 stands for none. */
#pragma once

#include <stdlib.h>

#include "base/number_map.h"
#include "capture/history/event.h"

typedef struct {
    const char *name;
    ARRAY(Event) events;
    uint32_t routine;            /* the same for threads that began in the same code */
    int32_t id;                  /* the kernel's, if it is known */
    const char *busiest_routine; /* or NULL */
    bool was_cut_off;            /* by an exit, a kill or the end of the recording */
    /* Resolving sets these. */
    bool is_spawned; /* another thread's events start it */
    bool is_busy;    /* it does a fair part of the work */
    uint64_t work, spawned_at, ended_at;
    uint64_t chain;      /* the longest of work that leads to its end */
    uint32_t generation; /* the same for threads that were started together */
    uint32_t pool;       /* the number of the first of its members, or 0 */
    uint64_t queue;      /* where that pool's items are taken: see queue_key */
} HistoryThread;

#define SEVERAL_USERS UINT32_MAX

/* Threads that share one CPU wait for each other about as much as they would on a CPU each. Waits
 * of unknown cause matter if they take more than this share of the threads' lives. */
#define LARGEST_WAITING_SHARE 0.1

typedef struct {
    uint64_t address;
    ObjectType type;
    uint32_t origin; /* for its name */
    union {
        uint32_t parameter; /* whichever of these its type has */
        uint32_t barrier_size;
        uint32_t first_units; /* of a semaphore, when it was made */
        uint32_t futex_site;
        uint32_t spin_ns;           /* of an adaptive mutex; 0 if it is not known */
        uint32_t is_falsely_shared; /* of a line */
    };
    bool is_first_life; /* at its address */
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

typedef struct {
    ARRAY(HistoryThread) threads;
    ARRAY(SyncObject) objects;
    NumberMap places;       /* addresses, those of cache lines apart */
    ARRAY(uint32_t) living; /* by place: the object that is there now, or 0 */

    bool starts_late; /* the program was already running */
    bool is_deep;     /* its atomics, its spinning and its shared lines were all seen */

    double unit_ns; /* of work and time; 0 if the times only put the events in order */
    bool has_several_processes;

    Links links, links_by_wait; /* once resolved, in the order of those events' addresses */
    uint64_t first_time, last_time, work;
    uint64_t longest_chain; /* of work, along starts and joins, and outside pools */
    uint64_t acquisitions, nowait_acquisitions;
    bool has_commits, is_server;
    /* What a replay cannot follow. */
    double evened_work;      /* that was moved off the longest threads of rounds: see rounds.c */
    double polling_ns;       /* the most by one thread: see polling.c */
    bool has_dispatcher;     /* that gives work to whichever thread is ready first */
    double peer_wait_share;  /* of the busy threads' lives: see peer_waits.c */
    uint32_t peer_wait_site; /* 0 for semaphores */
    uint32_t refusal_site;   /* where a pool refused work by accident, or 0: see refusals.c */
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

/* The time for which its threads were blocked on a disk, in all. */
double history_ns_on_disk(const History *history);

/* No replay takes less, in the unit of work. */
double history_least_time(const History *history);
