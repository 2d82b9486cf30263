/* The interface between a lock algorithm and the CPU that runs it. docs/architecture.md has the
 * recipe for a new one.
 *
 * An algorithm is two resumable functions. Each call does what happens at one instant, and returns
 * what the thread does next. Unless that is LOCK_DONE, the CPU calls again afterwards, and the
 * contender's `phase` says where to go on. */
#pragma once

#include "locks/crowd.h"
#include "memory/cache.h"
#include "sim/model.h"

enum {
    PHASE_START,
    PHASE_WRITTEN, /* its write to the lock's line takes effect now */
    PHASE_WAITING, /* spinning or asleep, until it is signalled */
    PHASE_ROUSED,
    PHASE_OWN, /* an algorithm numbers any further phases from here */
};

/* A thread as locks see it. */
typedef struct Contender {
    struct Contender *next; /* in one of a lock's queues */
    uint32_t cpu;
    uint8_t phase;
    bool has_contended; /* set by the algorithm if the lock was not available at once */
    bool is_reader;
    bool is_on_cpu;  /* true also while an interrupt delays it */
    Ticks deadline;  /* the algorithm's to use */
    Crowd **watched; /* that of the lock on whose line it spins, or NULL */
} Contender;

typedef struct {
    Contender *first;
    Contender **end; /* the link that the next arrival fills */
} WaitQueue;

typedef struct {
    Contender *owner; /* who has it exclusively, or has it reserved */
    WaitQueue queue;
    uint32_t last_cpu; /* that released it, or NO_CPU; the CPU keeps this */
    const LockSpec *spec;
    Line line;
    Ticks undecided_until; /* the end of the last write to it that waits for its event */
    Line *data;            /* that it guards, or NULL */
    Crowd *crowd;          /* NULL if nobody spins on the line */

    /* Each algorithm uses what it needs of these. */
    WaitQueue sleepers;
    Contender *chosen;
    Line bucket;
    Ticks granted_at;
    uint32_t word, readers, waiting_readers;

    Contender *stuck_reader; /* for the search for deadlocks */
} Lock;

typedef enum {
    LOCK_DONE,    /* finished, once `duration` has passed */
    LOCK_STALL,   /* wait `duration` for memory */
    LOCK_SYSCALL, /* spend `duration` in the kernel */
    LOCK_SPIN,    /* busy-wait until signalled, or for `duration`, which may be NEVER */
    LOCK_SLEEP,   /* leave the CPU until signalled */
} LockAction;

typedef struct {
    LockAction action;
    Ticks duration;
} LockStep;

typedef struct LockWorld {
    const Machine *machine;
    Cache cache;
    Crowds crowds;
    Contender **on_cpus; /* by CPU: the last that joined a crowd there */
    void *owner;         /* for `signal` */
    /* Lets a spinning contender go on after a delay, or wakes a sleeper at the caller's expense. */
    void (*signal)(struct LockWorld *world, Contender *contender, Ticks delay);
    /* The same for a spinner that then has the lock, and needs no further call. */
    void (*grant)(struct LockWorld *world, Contender *contender, Ticks delay);
    Ticks horizon; /* up to which the caller may run ahead, by moving the cache's clock */
} LockWorld;

typedef LockStep LockRoutine(LockWorld *world, Lock *lock, Contender *self);

struct LockKind {
    const char *name;
    const char *summary;
    LockRoutine *acquire, *release;
    /* Optional. Called when a thread that holds or wants the lock has gained or lost its CPU. It
     * may signal spinners, but not sleepers. */
    void (*on_switch)(LockWorld *world, Lock *lock, Contender *contender);
    bool may_sleep;
    bool has_crowd;            /* its waiters may spin on its line, by spinners_watch */
    bool is_fifo;              /* exclusive holders get it in arrival order, by default */
    bool admits_readers;       /* else a shared hold is taken exclusively */
    double default_spin_steps; /* the `spin` option's default */
};

static inline LockStep lock_done_after(Ticks cost) {
    return (LockStep){LOCK_DONE, cost};
}

static inline LockStep lock_spin_for(Ticks patience) {
    return (LockStep){LOCK_SPIN, patience};
}

static inline LockStep lock_sleep(void) {
    return (LockStep){LOCK_SLEEP, NEVER};
}

/* A stall or a system call, after which the contender is in the given phase. */
static inline LockStep lock_pause(Contender *self, LockAction action, Ticks duration, int phase) {
    self->phase = (uint8_t)phase;
    return (LockStep){action, duration};
}

/* Calls vary by up to half their mean, as real ones do. Equal ones would lock threads into step. */
static inline Ticks lock_syscall_time(LockWorld *world) {
    double mean = (double)world->machine->syscall_cost;
    return round_ticks(mean * (0.5 + random_fraction(&world->cache.random)));
}

static inline void wait_queue_init(WaitQueue *queue) {
    *queue = (WaitQueue){.end = &queue->first};
}

HOT_INLINE void wait_queue_push(WaitQueue *queue, Contender *contender) {
    contender->next = NULL;
    *queue->end = contender;
    queue->end = &contender->next;
}

/* Removes and returns the contender that a link of the queue points to. */
HOT_INLINE Contender *wait_queue_unlink(WaitQueue *queue, Contender **link) {
    Contender *contender = *link;
    Contender **end = queue->end;
    *link = contender->next;
    queue->end = UNPREDICTABLE(*link) ? end : link;
    return contender;
}

/* Returns NULL if the queue is empty. */
HOT_INLINE Contender *wait_queue_pop(WaitQueue *queue) {
    return queue->first ? wait_queue_unlink(queue, &queue->first) : NULL;
}

/* Does nothing if the contender is not in the queue. */
static inline void wait_queue_remove(WaitQueue *queue, const Contender *contender) {
    Contender **link = &queue->first;
    while (*link && *link != contender)
        link = &(*link)->next;
    if (*link)
        wait_queue_unlink(queue, link);
}

/* Marks the contender as having to wait, in a queue. */
HOT_INLINE void lock_wait_in(WaitQueue *queue, Contender *self) {
    self->phase = PHASE_WAITING;
    self->has_contended = true;
    wait_queue_push(queue, self);
}

/* Signals a contender, unless it has been already. NULL is allowed. */
static inline void lock_rouse(LockWorld *world, Contender *contender, Ticks delay) {
    if (!contender || contender->phase != PHASE_WAITING)
        return;
    contender->phase = PHASE_ROUSED;
    world->signal(world, contender, delay);
}

/* For a spinning heir that the lock has been reserved for. */
static inline void lock_grant(LockWorld *world, Contender *heir, Ticks delay) {
    heir->phase = PHASE_ROUSED;
    world->grant(world, heir, delay);
}

static inline void lock_init(Lock *lock, const LockSpec *spec, Line *data) {
    *lock = (Lock){.spec = spec,
                   .last_cpu = NO_CPU,
                   .line = UNUSED_LINE,
                   .undecided_until = -1,
                   data,
                   .bucket = UNUSED_LINE};
    wait_queue_init(&lock->queue);
    wait_queue_init(&lock->sleepers);
}
