/* What every back end reports: things that threads do to locks and other objects. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    OBJECT_MUTEX,
    OBJECT_ADAPTIVE_MUTEX,
    OBJECT_PI_MUTEX,
    OBJECT_SPIN,
    OBJECT_RWLOCK,
    OBJECT_WRITERS_RWLOCK, /* it prefers writers */
    OBJECT_OWN_LOCK,       /* of the program's own making, and of no known kind */
    OBJECT_CONDITION,
    OBJECT_SEMAPHORE,
    OBJECT_BARRIER,
    OBJECT_CHANNEL, /* a pipe, or the like */
    OBJECT_LINE,    /* a cache line. A lock that lies in it is another object */
} ObjectType;

/* A serial number puts the events that have one in the order in which they happened. */
typedef enum {
    EVENT_WORK,    /* and nothing else */
    EVENT_BLOCKED, /* detail: microseconds off the CPU that nothing recorded explains */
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
    EVENT_RECEIVE, /* at its end; detail: a serial number, and once resolved, the sends it waits for
                    */
    EVENT_BYTES,   /* detail: how many the last send or receive moved */
} EventType;

enum {
    /* A back end sets these. */
    FLAG_SHARED = 1 << 0,
    FLAG_TRIED = 1 << 1, /* it would have given up rather than wait for ever */
    FLAG_FOREIGN =
        1 << 2, /* a release that is of another thread's hold, if not of its own thread's */
    FLAG_RETAKEN = 1 << 3, /* an acquisition that is dropped if the release before it is */
    /* These are what history_resolve finds. */
    FLAG_DROPPED = 1 << 4,
    FLAG_NOWAIT = 1 << 5, /* an acquisition that could deadlock the replay */
    FLAG_NEVER_RELEASED = 1 << 6,
};

typedef struct {
    uint32_t work; /* on the CPU since the thread's last event, in the back end's own unit */
    uint32_t object, detail;
    uint8_t type, flags;
} Event;

static inline bool object_is_lock(ObjectType type) {
    return type != OBJECT_CONDITION && type != OBJECT_SEMAPHORE && type != OBJECT_BARRIER &&
           type != OBJECT_CHANNEL && type != OBJECT_LINE;
}

static inline bool event_only_marks(const Event *event) {
    return event->type == EVENT_WORK || event->type == EVENT_CALL || event->type == EVENT_READY;
}
