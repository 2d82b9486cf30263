/* What the supervisor has to know of each system call. */
#pragma once

#include "capture/arch/traced.h"

typedef enum {
    CALL_OTHER, /* it may block, and may wake any thread that waits for a file */
    CALL_QUIET, /* it wakes nobody */
    CALL_SLEEP,
    CALL_FUTEX,
    CALL_YIELD,
    CALL_POLL,
    CALL_RECEIVE, /* these three would end short at any signal */
    CALL_SEND,
    CALL_TRANSFER,
    CALL_ACCEPT,
    CALL_NAMES_SOCKET,
    CALL_CONNECT,
    CALL_CLOSE,
    CALL_ON_PATH,
    CALL_EXEC,
    CALL_EXIT,
    CALL_KILL,
    CALL_SIGACTION,
    CALL_MAP,
    CALL_GET_CPUS,
    CALL_SET_CPUS,
    CALL_WHICH_CPU,
    CALL_RSEQ,
    CALL_READ_CLOCK,
    CALL_TIMER, /* the kernel will keep time for the program, by the real clock */
    CALL_TRACE, /* the program may be about to trace itself */
} CallRole;

typedef enum { NO_TIMEOUT, IN_MILLISECONDS, IN_TIMEVAL, IN_TIMESPEC } TimeoutForm;

typedef struct {
    long number;
    CallRole role;
    int argument; /* the place of its timeout or its path */
    TimeoutForm form;
    int remainder; /* the place, plus one, where it says how much time was left; or 0 */
} CallTraits;

/* The arguments decide some of it. It is never NULL. */
const CallTraits *call_traits(const SystemCall *call);

typedef enum { FROM_NOW, BY_MONOTONIC_CLOCK, BY_WALL_CLOCK, BY_OTHER_CLOCK } TimeoutBase;

/* For a call that has a timeout. */
TimeoutBase call_timeout_base(const SystemCall *call);

bool is_futex_wait(const SystemCall *call);

/* How many threads a call on a futex, with that result, may have woken. */
long futexes_woken(const SystemCall *call, long result);

/* Such a timer may be set for a time, where the others take only lengths. */
bool call_makes_timer_with_deadlines(const SystemCall *call);
