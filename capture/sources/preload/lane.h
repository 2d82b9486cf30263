/* A lane is all that the library keeps for one living thread. When the thread ends, a later one
 * takes the lane over and carries its log on, so memory goes by living threads and by events. */
#pragma once

#include <stdatomic.h>

#include "capture/ahead/walks.h"
#include "capture/arch/clocks.h"
#include "capture/arch/sizes.h"
#include "capture/history/event.h"
#include "capture/names/places.h"

/* In place of a thread's id. An abandoned lane's thread died without a word, and its last work is
 * not in the log yet. */
enum { LANE_FREE = 0, LANE_RESERVED = -1, LANE_ABANDONED = -2 };

/* A log has these besides the types of EventType. */
enum {
    LOG_THREAD = 64, /* the events that follow are of the thread `object`, in the image `detail` */
    LOG_THREAD_END,
    LOG_REAP,     /* object: an image. Its flags are those of a join */
    LOG_IDENTITY, /* object: the site of the thread's routine, or 0; detail: the kernel's id for it
                   */
    LOG_CLOCK, /* object and detail: the two halves of the tick from which the next work counts */
    /* object: a sample; detail: the microseconds of work since the last event. In place of work, it
     * has the shared lock that it fell under, if that hold has been thinned away. */
    LOG_SAMPLE,
};

/* An Event, less what can be worked out later. */
typedef struct {
    uint32_t work, object, detail;
    uint8_t type, flags;
} LogEntry;

typedef struct {
    uint32_t blocked, on_futex;
    uint32_t on_lock; /* of glibc's own, or the kernel's on the memory map or a file */
    uint32_t in_fault;
    uint32_t on_disk; /* for what it has written */
} BlockingSamples;

/* A call that waits takes no more than this. The rest of a pause for one is the program's work. */
enum { MOST_CPU_NS_IN_WAIT = 200000 };

/* How much CPU time a thread has used. Ticks are those of clock_ticks. */
typedef struct {
    uint64_t mark;        /* the tick up to which its time has been shared out */
    uint64_t longest_gap; /* after the mark that needs no check; 0 if any does */
    int64_t work;         /* ticks of it that are in no event yet */
    const volatile uint32_t *switches;
    uint32_t seen_switches;
    bool is_running; /* else the thread has done nothing since the window opened */
    bool is_paused;  /* the time since the mark is not work */
    bool is_waiting; /* in that pause, where the program's signal handlers may run, or jump out */
    uint32_t checks;
    uint64_t checked_at, cpu_ns, queued_ns, ticked_ns, sleeps, disk_reads; /* at the last check */
    uint64_t base_ns;     /* the CPU time that came before the window */
    double counted_to_ns; /* while a pause begins: the CPU time that `work` reaches. Else 0 */
    void *perf_page;
    BlockingSamples used_samples;
} ThreadClock;

/* The monitor's counters for one lock and call site, alone on a cache line. Times are ticks. */
typedef struct {
    _Alignas(64) _Atomic uint32_t next;
    uint32_t site;
    _Atomic uint64_t acquisitions;
    _Atomic uint64_t next_timed; /* the acquisition whose hold is timed next */
    _Atomic uint64_t contentions, wait_total;
    _Atomic uint64_t hold_total; /* each sample times the acquisitions that it stands for */
    _Atomic uint64_t covered;    /* those acquisitions */
} SiteTally;

/* What the thread last found at one call site. The last three are the monitor's. */
typedef struct {
    const void *caller;
    uint32_t site, era;
    const volatile void *lock;
    SiteTally *tally;
    uint32_t stamp;
} RecentCall;

typedef struct {
    const volatile void *lock;
    SiteTally *tally;
    uint64_t began, weight;
} TimedHold;

/* A hold of a lock whose origin has yet to see a release. */
typedef struct {
    const volatile void *lock;
    uint32_t origin;
} FirstHold;

/* A call stack that was unwound. It is still the same while its slots hold its addresses. */
typedef struct {
    const void *depth; /* of the stack when it was asked for */
    uint32_t count, era;
    const uintptr_t *slots[ORIGIN_FRAMES];
    uintptr_t addresses[ORIGIN_FRAMES];
    Location frames[ORIGIN_FRAMES];
} KnownStack;

/* A line of /proc/self/maps. */
typedef struct {
    uintptr_t start, end;
    bool is_shared, is_writable, is_anonymous_code;
    uint64_t file, offset; /* its device and inode, hashed */
} MemoryRange;

typedef struct {
    uint64_t user_ns, kernel_ns;
} TickTimes;

typedef struct {
    double delay_ns;   /* of its fine ticks; 0 if it has none */
    double stretch_ns; /* of work since its last wait of any sort */
    double quiet_ns;   /* and since its last spin */
    uint32_t word;     /* whose wait has begun in the log, and not yet ended */
    bool has_spun;     /* lately */
    bool is_spinning;  /* when it was last stopped */
} SpinState;

typedef struct {
    uint32_t sample; /* that is being followed, or 0 */
    double delay_ns;
    uint64_t resumed_ns; /* by the thread's CPU clock */
    Odometer odometer;
} Following;

typedef struct {
    const void *caller;
    uint64_t ended_at;
    uint32_t skipped, to_skip;
    uint32_t word; /* that it last waited on there, or 0 */
    bool was_wait;
} YieldState;

/* Times are ticks. */
typedef struct {
    uint64_t next_look, deadline;
    uint64_t looked_at, ahead_ns; /* the last look, and what it found */
    uint64_t last_reading;
    uint32_t branch, branch_ahead; /* in the code: the deadline's, and the last look's */
    uint32_t tries, extra_looks;
} ClockWatch;

/* A thread's part in an OpenMP region. */
typedef struct {
    uint32_t number;                  /* 0 if it is in none */
    uint32_t arrivals, opening, line; /* the team's objects */
    uint32_t round, loops;            /* its barriers so far, and the loops since the last */
    uint32_t nesting;                 /* of regions that are not followed */
    uint32_t task_depth;
    uint64_t interrupted_waits, item_began;
    bool is_idle, is_at_barrier, is_loop_dynamic;
} TeamMember;

/* A change to a word, which another thread may have noticed first. */
typedef struct {
    uint64_t tick;
    uint32_t word;
} OwedSignal;

enum {
    MOST_OWED_SIGNALS = 64,
    RECENT_CALLS = 32,
    MOST_TIMED_HOLDS = 32,
    FIRST_HOLDS = 4,
    KNOWN_STACKS = 4,
    SIDE_STACK_BYTES = 12288
};

typedef struct {
    _Alignas(SMALLEST_PAGE_BYTES) ThreadClock clock;
    LogEntry *next, *end;
    _Atomic uint64_t event_count;
    uint32_t first_chunk, chunk;
    uint64_t set_aside_ns; /* CPU time of all its threads that went on smpsim, or on waiting and
                              waking */

    /* Its present thread. */
    uint32_t thread, image;
    int32_t process;
    uint32_t logged_thread;  /* that the log's last events are of */
    uint64_t first_event;    /* of this thread */
    bool is_hidden;          /* its ids mean something else to smpsim */
    atomic_bool is_in_exec;  /* its id is about to be another program's, with another clock */
    _Atomic uint64_t sample; /* of its CPU time, taken from outside the thread */
    /* How often smpsim has found it blocked outside the calls that the library knows. */
    _Atomic uint32_t blocked_samples, futex_samples, lock_samples, fault_samples, disk_samples;
    _Atomic uint64_t
        unlogged_wait_ns; /* on futexes, by those samples, since its last blocking event */
    bool is_in_known_call;
    uint32_t open_request; /* the channel of the one that it has yet to answer */
    uint64_t paused_ns;    /* blocked in this pause, as the deep tracer has it */
    uint8_t call_flags;    /* for any blocking in that call */
    void (*routine)(void); /* these four are passed from its creator */
    void *argument;
    uint32_t routine_site;
    uint32_t affinity;

    TickTimes tick_times; /* at its last sample */
    uint32_t samples_at_resume;
    uint64_t resumed_at;
    SpinState spin;
    Following following;
    TeamMember team;
    bool is_awaiting_lock; /* in a runtime, so that any blocking is left out */
    YieldState yields;
    ClockWatch clock_watch;
    uint32_t taken_word; /* the last watched semaphore that it took from, or waited for */
    uint32_t signal_count;
    OwedSignal signals[MOST_OWED_SIGNALS];

    FirstHold first_holds[FIRST_HOLDS];
    uint32_t first_hold_count;
    MemoryRange last_range;
    uint64_t last_range_at;
    RecentCall recent_calls[RECENT_CALLS];
    TimedHold timed_holds[MOST_TIMED_HOLDS];
    KnownStack known_stacks[KNOWN_STACKS];
    Origin draft;
    _Alignas(64) char side_stack[SIDE_STACK_BYTES];
} Lane;

/* A sample carries its thread's number, since the lane may change hands while it is taken. */
enum { SAMPLE_TAG_BITS = 16, SAMPLE_UNIT_NS = 16 };

static inline void lane_store_sample(Lane *lane, uint32_t thread, uint64_t cpu_ns) {
    if (cpu_ns > 0)
        lane->sample = cpu_ns / SAMPLE_UNIT_NS << SAMPLE_TAG_BITS | (uint16_t)thread;
}

/* 0 if there is none of its present thread. */
static inline uint64_t lane_sample_ns(const Lane *lane) {
    uint64_t sample = lane->sample;
    return (uint16_t)sample == (uint16_t)lane->thread ? (sample >> SAMPLE_TAG_BITS) * SAMPLE_UNIT_NS
                                                      : 0;
}

static inline double clock_cpu_ns_at(const ThreadClock *clock, uint64_t tick, double ns_per_tick) {
    return (double)clock->cpu_ns + (double)(int64_t)(tick - clock->checked_at) * ns_per_tick;
}

/* The work, in ticks, that the thread had done after its last event when it was last sampled. */
static inline uint64_t lane_unlogged_work(const Lane *lane, double ns_per_tick) {
    const ThreadClock *clock = &lane->clock;
    double since = clock->is_running ? clock_cpu_ns_at(clock, clock->mark, ns_per_tick)
                                     : (double)clock->base_ns;
    double more_ns = (double)lane_sample_ns(lane) - since;
    if (clock->counted_to_ns > 0)
        more_ns = (double)lane_sample_ns(lane) - clock->counted_to_ns;
    else if (clock->is_paused)
        more_ns = clock->is_waiting && !lane->team.is_idle ? more_ns - MOST_CPU_NS_IN_WAIT : 0;
    double work = (double)clock->work + (more_ns > 0 ? more_ns / ns_per_tick : 0);
    return work > 0 ? (uint64_t)work : 0;
}
