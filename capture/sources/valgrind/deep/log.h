/* The memory that smpsim shares with the deep tracer in every process of a program. It is sparse.
 * Entry 0 of each table is unused, and stands for none. */
#pragma once

#include <stdatomic.h>

#include "capture/arch/sizes.h"
#include "capture/history/event.h"
#include "capture/names/places.h"
#include "sim/flow.h"

enum {
    MOST_DEEP_THREADS = 1 << 17,
    MOST_DEEP_SITES = 1 << 17,
    MOST_STACKS = 1 << 16,
    MOST_MANNERS = 1 << 15,
    MOST_LINES = 1 << 18,
    MOST_SPANS = 1 << 18,
    CHUNK_ENTRIES = 127,
    MOST_DEEP_CHUNKS = 1 << 16,
    NUMBER_SLOTS = 1 << 21,
    SHADOW_SLOTS = 1 << 20,
    WORD_SLOTS = 1 << 16,
};

/* A thread's clock counts steps: its instructions, and so many for each nanosecond in the kernel.
 * Of each period on that clock, only a burst at the start is sampled. The burst halves whenever the
 * log has grown enough, so the final burst lies within every earlier one. The period is no round
 * number, so that loops do not keep step with it. */
enum { STEPS_PER_KERNEL_NS = 4, MOST_SHIFT = 10, SAMPLE_PERIOD = 241 << MOST_SHIFT };

/* A pace is the cycles that so many instructions take natively. */
enum { PACE_STEPS = 100 };

static inline bool is_in_burst(uint64_t clock, uint32_t shift) {
    return clock % SAMPLE_PERIOD < (uint64_t)SAMPLE_PERIOD >> shift;
}

/* How many of the steps before `clock` are in bursts. */
static inline uint64_t steps_in_bursts(uint64_t clock, uint32_t shift) {
    uint64_t burst = (uint64_t)SAMPLE_PERIOD >> shift;
    uint64_t rest = clock % SAMPLE_PERIOD;
    return clock / SAMPLE_PERIOD * burst + (rest < burst ? rest : burst);
}

/* A log has these besides the library's types. Most are about a word: a line and an offset. */
typedef enum {
    ENTRY_ATOMIC = 96,
    ENTRY_WRITE,
    ENTRY_READ,
    ENTRY_TAKE,    /* an atomic that may begin a hold; detail: its manner */
    ENTRY_GIVE,    /* what undid that; detail: its manner; FLAG_PLAIN_STORE if it was no atomic */
    ENTRY_CONTACT, /* the waits that follow are for this word, should it be a lock */
    ENTRY_WAIT,
    ENTRY_WOKEN,   /* FLAG_SPUN if it spun, at least at first */
    ENTRY_TIMEOUT, /* detail: microseconds */
    ENTRY_NOTIFY,  /* FLAG_OPENS_BARRIER if it came as the waiters did; FLAG_TRIED if it is for one
                      only */
    ENTRY_TICK,    /* says where the thread is; detail: its pace there, or 0 if that is not known */
    ENTRY_KERNEL, /* detail: how many of the steps up to here were the kernel's; object: the call */
    ENTRY_SKIP,   /* detail: how many of them were never executed */
} EntryType;

enum { FLAG_PLAIN_STORE = 1 << 2 }; /* its other flags are an event's */

typedef struct {
    uint64_t clock;
    uint64_t time; /* in clock_ticks */
    uint32_t object, detail, site;
    uint8_t type, flags, offset, size;
} Entry;

typedef struct {
    _Alignas(SMALLEST_PAGE_BYTES) Entry entries[CHUNK_ENTRIES];
    uint32_t next;
} DeepChunk;

typedef struct {
    uint32_t number, image, routine_site; /* the library's */
    int32_t id;
    uint64_t first_clock;
    uint32_t first_chunk, first_span;
    _Atomic uint32_t entry_count;
} DeepThread;

/* Each level is a cache half a power of two larger than the last. Two more stand for what is deeper
 * than them all, and for a line's first use. */
enum { SAMPLE_BITS = 6, LINES_IN_A_SAMPLE = 1 << SAMPLE_BITS };
enum { CACHE_LEVELS = REUSE_SIZES, FIRST_USE = CACHE_LEVELS + 1 };

/* Counts of sampled lines, by the level at which they were found. */
typedef struct {
    uint64_t first_clock, steps, kernel_steps;
    uint32_t next, site, written;
    uint32_t fetched[REUSE_KIND_COUNT][FIRST_USE + 1], scattered[FIRST_USE + 1];
} TrafficSpan;

/* How threads wait while a word is held, and how it is given back. */
typedef enum {
    WAY_READING,  /* they spin, and only look */
    WAY_SWAPPING, /* they spin on an atomic */
    WAY_YIELDING, /* or they sleep for a fixed time */
    WAY_SLEEPING, /* until they are woken */
    WAY_TICKET,
    WAY_HAND_OVER, /* to the next in a queue, which spins on a word of its own */
    WAY_COUNT
} Way;

/* One atomic instruction, making one sort of change to a word, and what has followed from that. */
typedef struct {
    uint32_t site;
    uint64_t takes, episodes; /* that were given back */
    uint64_t gives;           /* of other manners' takes */
    uint64_t next_experiment, shared_takes;
    uint32_t blocks;    /* episodes during which another thread waited */
    uint32_t passes;    /* episodes during which another thread had a whole one */
    uint32_t overtakes; /* episodes that were within another thread's */
    uint32_t ways[WAY_COUNT];
    uint32_t spin_steps; /* the most that a waiter spun before it slept */
} Manner;

static inline bool is_mostly_given_back(const Manner *manner) {
    return manner->episodes > 0 && 5 * manner->episodes >= 3 * manner->takes;
}

/* Where a shared line is. It has `data` if it is static, and else a stack. */
typedef struct {
    Location data;
    uint32_t stack; /* that allocated it, or else that was first seen to share it */
    bool is_on_heap;
    int64_t offset; /* of its first byte, in that block */
} DeepLine;

typedef struct {
    Location frames[ORIGIN_FRAMES];
} DeepStack;

typedef struct {
    _Atomic uint64_t key;
    uint32_t number;
} NumberSlot;

/* What is known of one cache line. */
typedef struct {
    uint32_t tag, line;
    uint16_t user, turn; /* the last thread to touch it, and when */
    uint16_t clean_moves;
    uint8_t heat;
    bool is_dirty : 1, has_readers : 1, has_atomics : 1;
} Shadow;

/* What threads are doing with one word. */
typedef struct {
    uint64_t key;
    uint32_t open_takes, serial;
    uint32_t last_finished, finisher; /* the latest take that was given back, and its manner */
    uint32_t waits, ways, spin_steps;
    uint32_t real_holds; /* that did more than back out */
} HeldWord;

/* A word that some thread is waiting to see changed. */
typedef struct {
    uint64_t key;
    uint64_t contact; /* the word that the waiter was after */
    uint64_t arrival; /* what it did on its way there */
    uint64_t changed_at;
    bool is_armed;
} AwaitedWord;

/* A thread's clock when it let others go on. */
typedef struct {
    uint64_t key, clock;
} Meeting;

typedef struct DeepLog {
    uint64_t layout_size;
    double ns_per_tick;
    _Atomic uint32_t shift;
    _Atomic uint64_t spent; /* of the budget that lets the shift stay as it is */
    _Atomic uint64_t steps;
    atomic_bool is_full;
    _Atomic uint32_t started_processes, started_threads, runner, space_count, lone_yields;
    _Atomic uint32_t spin_waits;
    _Atomic uint32_t thread_count, module_count, site_count, stack_count, manner_count, line_count;
    _Atomic uint32_t chunk_count, span_count;

    DeepThread threads[MOST_DEEP_THREADS];
    Module modules[MOST_MODULES];
    Location sites[MOST_DEEP_SITES];
    DeepStack stacks[MOST_STACKS];
    Manner manners[MOST_MANNERS];
    DeepLine lines[MOST_LINES];
    TrafficSpan spans[MOST_SPANS];
    DeepChunk chunks[MOST_DEEP_CHUNKS];

    /* Only the tracer uses these. */
    NumberSlot numbers[NUMBER_SLOTS];
    Shadow shadows[SHADOW_SLOTS]; /* of memory that processes share */
    HeldWord held[WORD_SLOTS];
    AwaitedWord awaited[WORD_SLOTS];
    Meeting meetings[WORD_SLOTS];
} DeepLog;
