/* What the tracer sends to smpsim through a pipe. This is all that the two have in common. */
#pragma once

#include <stdint.h>

typedef enum {
    WIRE_BRANCH, /* from a, to b; count: instructions */
    WIRE_LOAD,   /* a: the address */
    WIRE_STORE,
    WIRE_ATOMIC,
    WIRE_ATTACHMENT, /* a and b hold `count` more bytes for the next message */
    WIRE_PROGRAM,    /* a program has started, perhaps in place of another */
    WIRE_MODULE,     /* from a up to b; attached: a WireModule */
    WIRE_THREAD,     /* a: the thread, counted from 1, that the next messages are about */
    WIRE_SPAWN,      /* a: the new thread */
    WIRE_EXIT,       /* a: its pthread_t */
    WIRE_CALL,       /* of routine `count` at a, which returns to b; attached: a WireCall */
    WIRE_RETURN,     /* a: the result; count: whether it left by a jump. The branch follows */
    WIRE_BLOCKED,    /* a: picoseconds; count: whether on a timer */
    WIRE_FORK,
    WIRE_TIMER,      /* one is set that the I/O delay cannot hold back */
    WIRE_FUTEX_WAIT, /* outside the watched routines, at a; count: whether through syscall() */
} WireType;

typedef struct {
    uint64_t a, b;
    uint32_t count, type;
} WireMessage;

enum { WIRE_ARGUMENTS = 6, WIRE_FRAMES = 8, MOST_WATCHED_ROUTINES = 256 };

/* Only as much as is known is sent; the rest is zero. */
typedef struct {
    uint64_t arguments[WIRE_ARGUMENTS];
    uint64_t stack;
    uint32_t is_unstamped;        /* the C library's lock has not been seen since it was zeroed */
    int32_t attributes;           /* a mutex's kind, or a reader-writer lock's preference */
    uint64_t frames[WIRE_FRAMES]; /* return addresses, if the first argument may be new */
    char name[256];               /* from smpsim_name_lock, whose lock is the third argument */
} WireCall;

typedef struct {
    uint64_t bias;
    char soname[128], path[1024];
} WireModule;
