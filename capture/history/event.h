/* What every source reports: things that threads do to locks and other objects. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The locks come first. */
typedef enum {
    OBJECT_MUTEX,
    OBJECT_ADAPTIVE_MUTEX,
    OBJECT_PI_MUTEX,
    OBJECT_SPIN,
    OBJECT_RWLOCK,
    OBJECT_WRITERS_RWLOCK, /* it prefers writers */
    OBJECT_TAS_LOCK,       /* these five are found by the deep tracer */
    OBJECT_YIELDING_LOCK,
    OBJECT_TICKET_LOCK,
    OBJECT_QUEUE_LOCK,
    OBJECT_SPINNING_RWLOCK,
    OBJECT_RUNTIME_LOCK, /* OpenMP's, which spins if each thread has a CPU */
    OBJECT_HEIR_LOCK,    /* Go's or Java's */
    OBJECT_KERNEL_MUTEX,
    OBJECT_KERNEL_RWLOCK,
    OBJECT_KERNEL_RWSEM,
    OBJECT_OWN_LOCK, /* of the program's own making, and of no known kind */
    OBJECT_CONDITION,
    OBJECT_FUTEX,     /* a word that the program itself sleeps on */
    OBJECT_WORD,      /* likewise, or spins on; and known to be no lock */
    OBJECT_SPIN_WORD, /* one that the library watches, with a signal for each change */
    OBJECT_SIGNALS,   /* those of one process */
    OBJECT_SEMAPHORE,
    OBJECT_BARRIER,
    OBJECT_CHANNEL, /* a pipe, or the like */
    OBJECT_LINE,    /* a cache line. A lock that lies in it is another object */
} ObjectType;

/* The address that stands for the lock of OpenMP's critical sections that have no name. */
enum { UNNAMED_LOCK_PLACE = 8 };

/* A serial number puts the events that have one in the order in which they happened. */
typedef enum {
    EVENT_WORK,    /* and nothing else */
    EVENT_BLOCKED, /* detail: microseconds off the CPU, other than in a wait for a recorded object
                    */
    EVENT_TIMEOUT, /* detail: microseconds; object: what it waited for in vain, or 0 for a sleep */
    EVENT_ACQUIRE, /* detail: a site */
    EVENT_RELEASE,
    EVENT_COMMIT,
    EVENT_SPAWN,       /* object: a thread */
    EVENT_JOIN,        /* object: a thread */
    EVENT_SIGNAL,      /* detail: a serial number */
    EVENT_BROADCAST,   /* detail: a serial number */
    EVENT_WAIT_BEGIN,  /* detail: a serial number */
    EVENT_WAIT_END,    /* detail: a serial number */
    EVENT_POST,        /* detail: a serial number */
    EVENT_TAKE,        /* detail: a serial number */
    EVENT_BARRIER,     /* detail: the round */
    EVENT_UNSEEN_WAIT, /* detail: microseconds spent waiting for a thread, it is not known which */
    EVENT_CALL,        /* one that may block begins */
    EVENT_READY,       /* a poll ends, having found something */
    EVENT_SEND,        /* at its beginning; detail: a serial number */
    EVENT_RECEIVE,     /* at its end; detail: a serial number */
    EVENT_BYTES,       /* detail: how many the last send or receive moved */
    EVENT_DEADLINE, /* the clock has reached a time that the thread was watching for; detail: where
                       in the code */
    EVENT_ALARM,    /* detail: the milliseconds until it rings, once; 0 calls the last one off */
    EVENT_ITEM,     /* these two are OpenMP's; object and detail: the two halves of a pool's key */
    EVENT_LEAVE,
    EVENT_TASK_NEEDS,  /* the one that is being made; detail: an address, hashed */
    EVENT_TASK_MADE,   /* detail: a serial number */
    EVENT_TASK_BEGINS, /* detail: that number */
    EVENT_TASK_ENDS,
    EVENT_TASKS_AWAITED, /* a task waits for its children, until its next item */
    EVENT_ATOMIC,        /* these three are on a line; detail: a site */
    EVENT_WRITE,
    EVENT_READ,
} EventType;

enum {
    /* A source sets these. Those that share a bit are for different types of event. */
    FLAG_SHARED = 1 << 0,        /* an acquisition by a reader, or a task's need to read */
    FLAG_OPENS_BARRIER = 1 << 0, /* a signal on a word, by the last thread to come to a barrier */
    FLAG_SPUN = 1 << 0,          /* a wait, or its end on a word, that spun at least at first */
    FLAG_READS_DISK = 1 << 0,    /* blocking on the disk, for what was not in memory */
    FLAG_OF_TASKS = 1 << 0,      /* an item or a leave, and not of a loop */
    FLAG_TRIED = 1 << 1,         /* it would have given up rather than wait for ever */
    FLAG_FOREIGN = 1 << 2,       /* a release that may be of another thread's hold */
    FLAG_FOR_OUTSIDE = 1 << 2,   /* blocking for input from outside the program */
    FLAG_RETAKEN = 1 << 3,       /* an acquisition that is dropped if the release before it is */
    FLAG_CROWDED = 1 << 3, /* blocking for a write to the disk, while others kept the CPU busy */
    FLAG_ON_DISK = 1 << 4, /* blocking */
    FLAG_THINNED = 1 << 4, /* an acquisition that stands for those that were thinned away */
    FLAG_ON_TIMER = 1 << 5,
    FLAG_SERVES = 1 << 6,  /* the taking of a connection, or a transfer on one that was taken */
    FLAG_ANSWERS = 1 << 7, /* the first such send after a receive */
    /* These are what history_resolve finds. */
    FLAG_DROPPED = 1 << 8,
    FLAG_NOWAIT = 1 << 9, /* an acquisition that could deadlock the replay */
    FLAG_NEVER_RELEASED = 1 << 10,
    FLAG_CAUSES = 1 << 11, /* it is at that end of a link */
    FLAG_AWAITS = 1 << 12,
    FLAG_BEGINS_ITEM = 1 << 13,
    FLAG_TAKES_NO_ITEM =
        1 << 14,           /* an acquisition that only leads up to a take, or is an outsider's */
    FLAG_YIELDS = 1 << 15, /* an acquisition during which its thread lets go of its flag locks */
};

typedef struct {
    uint32_t work; /* on the CPU since the thread's last event, in the source's own unit */
    uint32_t object, detail;
    uint8_t type;
    uint16_t flags;
    uint64_t time; /* on one clock for all threads, in the same unit */
} Event;

static inline bool object_is_lock(ObjectType type) {
    return type <= OBJECT_OWN_LOCK;
}

static inline bool object_spins_in_order(ObjectType type) {
    return type == OBJECT_TICKET_LOCK || type == OBJECT_QUEUE_LOCK;
}

static inline bool event_accesses_line(const Event *event) {
    return event->type >= EVENT_ATOMIC && event->type <= EVENT_READ;
}

enum { RUN_AHEAD_NS = 10 };

/* A processor runs ahead, so an atomic asks for its line while a read just before it is still
 * waiting for that. The read then costs nothing more. */
static inline bool is_one_access(EventType first, EventType second, double ns_between) {
    return first == EVENT_READ && second == EVENT_ATOMIC && ns_between < RUN_AHEAD_NS;
}

static inline bool event_only_marks(const Event *event) {
    return event->type == EVENT_WORK || event->type == EVENT_CALL || event->type == EVENT_READY ||
           event->type == EVENT_DEADLINE || event->type == EVENT_ALARM ||
           event_accesses_line(event);
}

static inline bool event_is(const Event *event, EventType type) {
    return event->type == type && !(event->flags & FLAG_DROPPED);
}

static inline bool event_blocks(const Event *event) {
    return event_is(event, EVENT_BLOCKED) || event_is(event, EVENT_TIMEOUT);
}

static inline uint32_t whole_microseconds(double ns) {
    return ns < 1000.0 * UINT32_MAX ? (uint32_t)(ns / 1000) : UINT32_MAX;
}
