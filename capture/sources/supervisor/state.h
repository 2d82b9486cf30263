/* What the supervisor knows. It has three times, all in nanoseconds:
 *
 *   real      the kernel's monotonic clock
 *   virtual   what would have passed on many CPUs. Each thread has its own, and `now` is the least
 *   told      what the program reads from its monotonic clock, which follows `now` */
#pragma once

#include <sched.h>

#include "capture/ahead/spins.h"
#include "capture/arch/clock_stub.h"
#include "capture/arch/clocks.h"
#include "capture/launch/cpu_text.h"
#include "capture/sources/supervisor/call_table.h"
#include "capture/sources/supervisor/nudger.h"
#include "capture/sources/supervisor/supervisor.h"

#define NO_END (UINT64_MAX / 2)

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

typedef struct Sampling Sampling;
typedef struct Implant Implant;
typedef struct Jvm Jvm;
typedef struct Holds Holds;

typedef struct {
    pid_t id;
    uint32_t image; /* a number that each fork and exec changes */
    uint32_t threads;
    uint64_t implant; /* its address there, or 0 */
    uint64_t vdso;
    uint64_t ignored_signals;
    bool knows_ignored_signals, has_had_alarm, is_leaving;
    ARRAY(Mapping) mappings;
    bool has_new_mappings;
    bool knows_language, knows_runtime, is_go;
    Jvm *jvm;              /* or NULL */
    ARRAY(uint8_t) served; /* by descriptor: see connections.c */
} Process;

typedef struct {
    SystemCall asked;
    const CallTraits *traits;
    uint64_t pc, stack_pointer;
    long result;
    bool is_active;   /* the thread is between its entry and its exit */
    bool is_answered; /* by the supervisor, with that result */
    bool is_put_off, is_masked;
    uint64_t own_mask;
    int changed_argument; /* plus one, or 0 */
} Call;

/* The time limit of the call. */
typedef struct {
    bool is_set, is_over;
    bool is_repeated; /* the call was interrupted, and is about to be made again */
    uint64_t ns, real_end, virtual_end, told_end;
} Timeout;

typedef struct {
    uint32_t sightings; /* in a row */
    bool is_parked;
    Spin spin;
    uint64_t since, patience_ns;
    uint64_t stack_pointer; /* at the last look */
    uint64_t tick_ns;       /* it gets short ticks for a while after a spin; else 0 */
} Spinner;

typedef enum {
    THREAD_NEW,     /* it has stopped, but nothing has been heard from its parent */
    THREAD_READY,   /* stopped, until its turn */
    THREAD_RUNNING, /* in its turn */
    THREAD_AWAY,    /* asleep in the kernel; or running freely, outside the window */
    THREAD_WOKEN,   /* stopped, for a reason that has yet to be found */
    THREAD_DEAD,
} ThreadState;

typedef enum { AT_OTHER, AT_TICK, AT_ENTRY, AT_EXIT } StopSort;

typedef struct Tracee {
    Supervisor *supervisor;
    struct Tracee *next;
    pid_t id;
    Process *process;
    ThreadState state;
    StopSort stop;
    int signal;              /* that it is about to get */
    siginfo_t passed_signal; /* that is on its way from another thread, unless its number is 0 */
    bool is_interrupted, is_in_job_stop, waits_for_vfork;
    int state_file, time_file; /* of /proc; or -1 */
    char name[16];
    Affinity cpus;
    Call call;
    Timeout timeout;
    Spinner spinner;

    uint64_t clock;   /* virtual */
    uint64_t cpu_ns;  /* that the kernel had charged it at the last look */
    uint64_t left_at; /* real: when it last went away */
    uint64_t unwritten_ns, since_wake_ns;
    uint32_t serial; /* among all threads */
    uint32_t number; /* in the history, or 0 */
    bool is_new;     /* it has not had a turn */
    bool is_hurried, has_just_woken;
    uint32_t sleep_count;
    double owed_ns;            /* that its next sample stands for, if one is due */
    ThreadSample *last_sample; /* if it has not had a turn since */
} Tracee;

typedef struct {
    LaggingClock *shared;
    uint64_t offset;     /* from virtual time to told */
    uint64_t full_since; /* real: since when every CPU has been busy; or 0 */
    bool lags;           /* more and more. Otherwise it stays behind by what it has lost */
    bool must_keep_pace;
    bool has_deadlines; /* the program has given the kernel a time by this clock */
} ToldClock;

typedef struct {
    NumberMap listening; /* the addresses of its own sockets */
    bool has_own_clients;
    uint32_t open, most_open;
} Connections;

typedef struct {
    uint32_t thread; /* in the history */
    uint64_t since;
} Rest;

struct Supervisor {
    Supervision wanted;
    Child child;
    Observation *observation; /* NULL once the window has closed */
    History *history;
    Tracee *threads;
    uint32_t last_image, last_serial, last_wake;
    Implant *implant;
    char pretence_folder[128];
    cpu_set_t real_cpus;
    Sampling *sampler;
    Holds *holds;
    Nudger nudger;
    ToldClock clock;
    Connections connections;
    Random random;

    bool is_in_step;      /* and so recording */
    uint64_t began_at;    /* real */
    uint64_t now, latest; /* the second is the furthest that any thread has got */
    uint64_t *cpu_free;   /* by pretended CPU */
    Tracee *runner;
    bool has_woken; /* another thread, in this turn */
    uint32_t last_worker, parked, busiest;
    ARRAY(Rest) resting;
    uint64_t call_toll_ns, stop_toll_ns; /* what the stops themselves cost a thread */
    uint64_t exit_ns;                    /* of the call that is ending the runner */
    uint64_t idle_ns, hurried_ns;
    const char *unwatched; /* why a process was let go of, or NULL */
    bool has_left_processes, has_real_cpu_files, has_go;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the name */
#define FOR_EACH_TRACED(thread, supervisor)                                                        \
    for (Tracee *thread = (supervisor)->threads; (thread); (thread) = (thread)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t real_now(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t later_of(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t sooner_of(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* 0 if that has passed. */
static inline uint64_t time_until(uint64_t end, uint64_t now) {
    return end > now ? end - now : 0;
}
