/* The memory that smpsim shares with every process of the program that it watches. It outlives
 * them, so nothing is lost when one crashes. It is large but sparse: only what is written takes
 * room. Entry 0 of each table is unused, and stands for none. */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#include "capture/names/places.h"
#include "capture/sync/event.h"

#define SHARED_PATH_VARIABLE "SMPSIM_SHARED"

enum {
    MOST_SITES = 1 << 18,
    MOST_ORIGINS = 1 << 17,
    MOST_OBJECTS = 1 << 22,
    MOST_TALLIES = 1 << 22,
    MOST_LOGS = 1 << 18,
    CHUNK_EVENTS = 2047,
    SHARED_BUCKETS = 640, /* as in results/histogram.h, up to 18 minutes */
};

typedef struct {
    uint32_t origin;
    uint32_t count;           /* a barrier's size; a semaphore's first value */
    _Atomic uint32_t counter; /* a barrier's arrivals; under the monitor, a lock's first tally */
    bool is_process_shared;
} Object;

typedef struct {
    _Alignas(4096) uint32_t next;
    Event events[CHUNK_EVENTS];
} Chunk;

/* One thread's recording. */
typedef struct {
    _Alignas(64) _Atomic uint64_t event_count;
    uint64_t parent_events; /* that its parent had when it was started */
    uint32_t parent, first_chunk;
    _Atomic int32_t thread_id;
    char program[16];
    void (*routine)(void); /* that the thread runs; of use only in its own process */
    void *argument;
} Log;

/* The monitor's counters for one lock and call site, alone on a cache line. Times are clock ticks.
 */
typedef struct {
    _Alignas(64) const void *caller;
    _Atomic uint32_t next;
    uint32_t site;
    _Atomic uint64_t acquisitions;
    _Atomic uint64_t next_timed; /* the acquisition whose hold is timed next */
    _Atomic uint64_t contentions, wait_total;
    _Atomic uint64_t hold_total; /* each sample times the acquisitions that it stands for */
    _Atomic uint64_t covered;    /* those acquisitions */
} SiteTally;

/* What a tally needs only when a hold is timed. */
typedef struct {
    uint32_t object, weight;
    uint64_t timed_at;
    ObjectType type;
    bool has_skipped;
} TallySampling;

typedef struct {
    _Atomic uint64_t counts[SHARED_BUCKETS];
    _Atomic uint64_t longest, shortest_complement; /* in 1/256 ns; both only grow from 0 */
} SharedHistogram;

typedef enum { WATCH_FROM_OUTSIDE /* with no library */, WATCH_RECORD, WATCH_MONITOR } WatchMode;

typedef struct {
    /* Set by smpsim. */
    uint64_t layout_size; /* so that a library from another build stays out */
    WatchMode mode;
    atomic_bool is_recording, is_delayed;
    bool times_every_hold, runs_on_one_cpu, uses_perf_events;
    uint32_t told_cpus; /* 0 to tell the truth */
    cpu_set_t real_cpus;
    uint32_t chunk_capacity;
    double ns_per_tick;
    uint64_t clock_cost; /* ticks between two readings */

    /* Set by the program. */
    _Alignas(64) _Atomic uint64_t commits;
    _Alignas(64) _Atomic uint32_t serial;
    _Alignas(64) _Atomic uint64_t lost_events;
    atomic_bool has_foreign_locks; /* shared between processes, and made by no ancestor by fork */
    _Atomic uint32_t processes, threads;
    _Atomic uint32_t event_cost; /* ticks that an event adds to the work before it */
    _Atomic uint32_t module_count, site_count, origin_count, object_count;
    _Atomic uint32_t log_count, chunk_count, tally_count;

    Module modules[MOST_MODULES];
    Location sites[MOST_SITES];
    Origin origins[MOST_ORIGINS];
    Object objects[MOST_OBJECTS];
    Log logs[MOST_LOGS];
    SiteTally tallies[MOST_TALLIES];
    TallySampling paces[MOST_TALLIES];
    SharedHistogram holds[MOST_ORIGINS], waits[MOST_ORIGINS];
    Chunk chunks[];
} Shared;

static inline ProgramPlaces places_in(const Shared *shared) {
    return (ProgramPlaces){shared->modules, shared->origins, shared->sites,
                           shared->origin_count + 1, shared->site_count + 1};
}

/* Takes the next entry of a table, or returns 0 if it is full. */
static inline uint32_t shared_claim(_Atomic uint32_t *count, uint32_t capacity) {
    uint32_t last = atomic_load(count);
    while (last + 1 < capacity)
        if (atomic_compare_exchange_weak(count, &last, last + 1))
            return last + 1;
    return 0;
}

static inline uint32_t whole_microseconds(double ns) {
    return ns < 1000.0 * UINT32_MAX ? (uint32_t)(ns / 1000) : UINT32_MAX;
}

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* The cheapest steady clock. Not rdtscp, which some hypervisors trap. */
static inline uint64_t clock_ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return clock_ns(CLOCK_MONOTONIC);
#endif
}
