/* The interface between a lock algorithm and the CPU that runs it.
 *
 * An algorithm is two resumable functions. Each call does what happens at one instant, and returns
 * what the thread does next. Unless that is LOCK_DONE, the CPU calls again afterwards; the
 * contender's `phase` says where to go on, and is 0 on the first call. */
#pragma once

#include "sim/model.h"

/* A thread as locks see it. */
typedef struct Contender {
    struct Contender *next; /* in a lock's queue */
    uint32_t cpu;
    uint8_t phase;
    bool is_reader;
    bool has_contended; /* set by the algorithm if the lock was not available at once */
} Contender;

typedef struct {
    Contender *first;
    Contender **end; /* the link that the next arrival fills */
} WaitQueue;

#define NOWHERE UINT32_MAX

typedef struct {
    Contender *owner; /* who has it exclusively, or has it reserved */
    WaitQueue queue;
    uint32_t line_cpu; /* whose cache has its line, or NOWHERE */
    const LockSpec *spec;
} Lock;

typedef enum {
    LOCK_DONE,  /* finished, once `duration` has passed */
    LOCK_SPIN,  /* busy-wait until signalled, or for `duration`, which may be NEVER */
    LOCK_SLEEP, /* leave the CPU until signalled */
} LockAction;

typedef struct {
    LockAction action;
    Ticks duration;
} LockStep;

typedef struct LockWorld {
    const Machine *machine;
    /* Lets a spinning contender go on, or wakes a sleeping one at the caller's expense. */
    void (*signal)(struct LockWorld *world, Contender *contender);
} LockWorld;

typedef LockStep LockRoutine(LockWorld *world, Lock *lock, Contender *self);

struct LockKind {
    const char *name;
    const char *summary;
    LockRoutine *acquire, *release;
    bool may_sleep;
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

static inline void wait_queue_init(WaitQueue *queue) {
    *queue = (WaitQueue){.end = &queue->first};
}

HOT_INLINE void wait_queue_push(WaitQueue *queue, Contender *contender) {
    contender->next = NULL;
    *queue->end = contender;
    queue->end = &contender->next;
}

/* Returns NULL if the queue is empty. */
HOT_INLINE Contender *wait_queue_pop(WaitQueue *queue) {
    Contender *first = queue->first;
    if (first) {
        Contender **const ends[] = {&queue->first, queue->end}; /* a branch would mispredict */
        queue->first = first->next;
        queue->end = ends[first->next != NULL];
    }
    return first;
}

static inline void lock_init(Lock *lock, const LockSpec *spec) {
    *lock = (Lock){.spec = spec, .line_cpu = NOWHERE};
    wait_queue_init(&lock->queue);
}
