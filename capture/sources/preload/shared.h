/* The memory that smpsim shares with every process of the program that it watches. It outlives
 * them, so nothing is lost when one crashes. It is large but sparse: only what is written takes
 * room. Entry 0 of each table is unused, and stands for none. */
#pragma once

#include <sched.h>
#include <stdatomic.h>

#include "capture/ahead/sample.h"
#include "capture/launch/cpu_text.h"
#include "capture/sources/preload/lane.h"

#define SHARED_PATH_VARIABLE "SMPSIM_SHARED"
#define PRELOAD_NAME "smpsim-preload.so"

enum {
    MOST_SITES = 1 << 18,
    MOST_ORIGINS = 1 << 17,
    OBJECT_BITS = 22,
    MOST_OBJECTS = 1 << OBJECT_BITS,
    MOST_TALLIES = 1 << 22,
    MOST_LANES = 1 << 15,
    MOST_IMAGES = 1 << 19,
    MOST_AFFINITIES = 1 << 13,
    TABLE_SLOTS = (1 << 12) + (1 << 15) + (1 << 18) + (1 << 21) + (1 << 23),
    MOST_SAMPLES = 1 << 15,
    ACCESS_ROOM = 1 << 22,
    WATCHED_LOCKS = 32,
    CHUNK_EVENTS = 2047,
    MOST_SPARE_CHUNKS = 1 << 16,
    SHARED_BUCKETS = 640, /* as in results/histogram.h, up to 18 minutes */
};

#define SEVERAL_THREADS UINT32_MAX

/* One life of a lock, condition variable, semaphore or barrier. */
typedef struct {
    uint64_t address; /* in the process that first saw it */
    uint32_t image;   /* of that process */
    uint32_t origin;
    uint32_t parameter; /* as a SyncObject's */
    /* A barrier's arrivals; whether a connection has a request open; what a futex was last slept on
     * for; under the monitor, a lock's first tally. */
    _Atomic uint32_t counter;
    _Atomic uint32_t user; /* the one thread that has touched it, or SEVERAL_THREADS */
    uint8_t type;
    bool is_process_shared;
    bool is_lock, has_varied;  /* as a SyncObject's */
    uint8_t wakes, free_value; /* a futex's first few, and what it held at those */
    /* Of a word that threads spin on as a semaphore. Those that take its units may give them back
     * themselves, or others may. */
    bool is_semaphore;
    uint32_t own_gives, other_gives;
} Object;

/* A hidden lock whose holds may outlast a burst, so that each sample notes whether it is held. */
typedef struct {
    uint64_t address;
    uint32_t image;
    uint8_t size;
    bool is_free_at_zero; /* or else only then held */
    bool was_waited_for, counts_readers;
    bool gives_id; /* of its holder: it has given two threads', since one may be chance */
    int32_t last_id;
} LockWord;

/* Rust's reader-writer lock, like most, counts readers in its low bits. Its high ones mark a
 * writer, or waiters. */
enum { LEAST_WRITERS_VALUE = 1 << 16 };

static inline bool shows_readers(uint64_t value) {
    return value < LEAST_WRITERS_VALUE || (int16_t)value > 0;
}

typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_CHECKER,
    OBSTACLE_NO_DECODER,
    OBSTACLE_OLD_KERNEL,
    OBSTACLE_REFUSED,
} SamplingObstacle;

/* A process, from its fork or its exec to its exit or its next exec. */
typedef struct {
    _Atomic int32_t process; /* its id; 0 once it has been reaped */
    uint32_t first_thread;
    uint32_t name; /* a module, whose path is the program's name */
    uint32_t exiting_thread;
    uint64_t cpu_ns_at_exit, cpu_ns_when_reaped; /* with its children's; 0 if they are not known */
} Image;

typedef enum { LAUNCH_VOID, LAUNCH_PENDING, LAUNCH_ARRIVED } LaunchState;

/* A program that is being started. If it stays pending, the library never got into it. */
typedef struct {
    _Atomic LaunchState state;
    _Atomic int32_t process; /* 0 while it is not known */
    int32_t parent;          /* 0 for an exec */
    uint32_t thread;         /* the number that its first thread is to have */
    uint64_t cpu_ns;         /* that its thread has used already */
    uint32_t affinity;
    uint32_t program; /* a module, whose path is as the caller gave it; or 0 */
    bool is_in_window;
} Launch;

typedef struct {
    _Atomic uint64_t key;
    _Atomic uint32_t value;
} TableSlot;

typedef struct {
    _Alignas(SMALLEST_PAGE_BYTES) LogEntry events[CHUNK_EVENTS];
    uint32_t next;
} Chunk;

/* What the monitor needs of a tally only when a hold is timed. */
typedef struct {
    uint32_t object, weight;
    uint64_t timed_at;
    bool has_skipped;
} TallySampling;

typedef struct {
    _Atomic uint64_t counts[SHARED_BUCKETS];
    _Atomic uint64_t longest, shortest_complement; /* in 1/256 ns; both only grow from 0 */
} SharedHistogram;

typedef struct {
    SiteTally tallies[MOST_TALLIES];
    TallySampling sampling[MOST_TALLIES];
    SharedHistogram holds[MOST_ORIGINS], waits[MOST_ORIGINS];
} MonitorTables;

typedef enum {
    WATCH_RECORD,
    WATCH_MONITOR,
    WATCH_PRETEND, /* the library only tells it of other CPUs */
} WatchMode;

/* The stretch of time that is recorded. It only moves forwards through these. */
typedef enum { WINDOW_NOT_YET, WINDOW_OPEN, WINDOW_CLOSED, WINDOW_OVERFLOWED } WindowState;

typedef struct {
    /* Set by smpsim. */
    uint64_t layout_size; /* so that a library from another build stays out */
    WatchMode mode;
    _Atomic WindowState window;
    uint32_t threads_before_window;
    _Atomic uint32_t last_thread_in_window; /* once it has closed */
    uint32_t stamp_check; /* random, to tell this run's stamps from a file's older ones */
    uint64_t pid_namespace;
    bool times_every_hold, runs_on_one_cpu, uses_perf_events, is_sampled;
    float cycle_ns, atomic_ns, timer_lead_ns, signal_ns;
    bool is_deep;       /* the recording is made under the deep tracer */
    uint32_t told_cpus; /* 0 to tell the truth */
    cpu_set_t real_cpus, one_cpu;
    atomic_bool is_confined;   /* to that one, as it is until the window closes */
    char pretence_folder[160]; /* see capture/launch/pretence.h; "" if there is none */
    uint32_t chunk_capacity;
    bool has_given_room; /* the user has chosen that, so a flood is thinned only to fit it */
    _Atomic uint64_t chunks_spared;
    uint64_t sampled_at_ns;
    double ns_per_tick;
    uint64_t clock_cost; /* ticks between two readings */

    /* Set by the program. */
    _Atomic uint32_t event_cost, pause_cost; /* ticks that each adds to the work around it */
    _Alignas(64) _Atomic uint64_t commits;
    _Alignas(64) _Atomic uint32_t serial;
    _Alignas(64) _Atomic uint64_t lost_events;
    atomic_bool has_merged_lives;         /* of locks, since the table of objects was filling up */
    _Atomic uint32_t file_with_real_cpus; /* a module, whose path the program read its CPUs from */
    _Atomic uint32_t rseq_user; /* a module, whose path is the name of a program that uses rseq */
    atomic_bool has_sandbox;    /* a process has set a seccomp filter */
    atomic_bool has_unseen_tasks;
    bool has_file_waits;           /* a thread's write has waited for another's */
    atomic_bool has_hidden_sleeps; /* smpsim may not look at what a thread is blocked in */
    _Atomic SamplingObstacle sampling_obstacle;
    _Atomic uint32_t sample_count, access_count, burst_count, landmark_count;
    _Atomic uint32_t work_sample_count; /* ticks outside spins, whether they were kept or not */
    _Atomic uint64_t ticked_ns;         /* that all ticks stand for */
    _Atomic uint32_t progress;          /* stops of a thread that was not still in one spin */
    _Atomic int64_t burst_credit_ns;
    _Atomic uint32_t last_runner; /* the lane of the thread that last went back to the program */
    LockWord watched_locks[WATCHED_LOCKS];
    _Atomic uint32_t threads_started, threads_without_start, processes_without_start;
    _Atomic uint32_t thread_count, module_count, site_count, origin_count, object_count;
    _Atomic uint32_t lane_count, image_count, launch_count, affinity_count, chunk_count,
        tally_count;

    _Atomic uint64_t spares_taken;

    _Atomic uint32_t spare_chunks[MOST_SPARE_CHUNKS]; /* a ring of those that smpsim has read */
    _Atomic uint32_t threads_on_cpu[MAX_CPUS];        /* that sched_getcpu has told so */
    _Atomic int32_t lane_users[MOST_LANES]; /* a thread's id, or one of the LANE_ values */
    Module modules[MOST_MODULES];
    Location sites[MOST_SITES];
    Origin origins[MOST_ORIGINS];
    Object objects[MOST_OBJECTS];
    Image images[MOST_IMAGES];
    Launch launches[MOST_IMAGES];
    Affinity affinities[MOST_AFFINITIES]; /* the first, entry 0, has all the pretended CPUs */
    ThreadSample samples[MOST_SAMPLES];
    SampledAccess accesses[ACCESS_ROOM];
    _Alignas(128) TableSlot table[TABLE_SLOTS];
    Lane lanes[MOST_LANES];
    Chunk chunks[]; /* or, under the monitor, its tables */
} Shared;

static inline MonitorTables *monitor_tables(const Shared *shared) {
    return (MonitorTables *)shared->chunks;
}

static inline ProgramPlaces places_in(const Shared *shared) {
    return (ProgramPlaces){shared->modules, shared->origins, shared->sites,
                           shared->origin_count + 1, shared->site_count + 1};
}

/* It takes the place of any other with its hash. */
static inline void shared_watch_lock(Shared *shared, LockWord lock) {
    LockWord *place = &shared->watched_locks[scramble(lock.address + lock.image) % WATCHED_LOCKS];
    bool is_known = place->address == lock.address && place->image == lock.image;
    if (!is_known || (!place->counts_readers && !place->last_id)) {
        lock.was_waited_for |= is_known && place->was_waited_for;
        *place = lock;
    }
    place->was_waited_for |= lock.was_waited_for;
}

/* Takes the next entry of a table, or returns 0 if it is full. */
static inline uint32_t shared_claim(_Atomic uint32_t *count, uint32_t capacity) {
    uint32_t last = atomic_load(count);
    while (last + 1 < capacity)
        if (atomic_compare_exchange_weak(count, &last, last + 1))
            return last + 1;
    return 0;
}

/* Ends the recording for all threads alike, since something is full. */
static inline void shared_overflow(Shared *shared) {
    if (atomic_compare_exchange_strong(&shared->window, &(WindowState){WINDOW_OPEN},
                                       WINDOW_OVERFLOWED))
        shared->lost_events++;
}

/* Only smpsim calls this. */
static inline void shared_spare_chunk(Shared *shared, uint32_t chunk) {
    if (shared->chunks_spared - shared->spares_taken >= MOST_SPARE_CHUNKS)
        return;
    shared->spare_chunks[shared->chunks_spared % MOST_SPARE_CHUNKS] = chunk;
    shared->chunks_spared++;
}

/* 0 if there is none left. */
static inline uint32_t shared_claim_chunk(Shared *shared) {
    uint64_t taken = shared->spares_taken;
    while (taken < shared->chunks_spared) {
        uint32_t chunk = shared->spare_chunks[taken % MOST_SPARE_CHUNKS];
        if (atomic_compare_exchange_weak(&shared->spares_taken, &taken, taken + 1))
            return chunk;
    }
    return shared_claim(&shared->chunk_count, shared->chunk_capacity);
}
