/* The entry points of gcc's runtime for regions, barriers, loops and locks, and LLVM's for loops.
 * LLVM's runtime has gcc's entry points too, but tells of all except loops by itself: see ompt.c.
 */
#include "capture/sources/preload/library/openmp/runtimes.h"
#include "capture/sources/preload/library/openmp/teams.h"

/* Every argument of these is a number or a pointer, so they are passed on as words. */
typedef uintptr_t Word;
typedef void Routine(void *data);

typedef struct {
    Word first_of_data; /* which gcc's runtime reads, in a region with reductions over tasks */
    Routine *routine;
    void *data;
    uint32_t team;
} Region;

static void run_member(void *context) {
    Region region = *(const Region *)context;
    runtime_note_program((const void *)region.routine);
    team_enter(region.team);
    region.routine(region.data);
    team_arrive();
}

typedef unsigned Fork(Routine *, void *, Word, Word, Word, Word, Word, Word);

static unsigned run_region(Fork *fork, Region region, const Word *rest) {
    bool is_followed =
        known_state() == STATE_RECORD && !tells_by_itself((const void *)region.routine);
    region.team = is_followed ? team_fork() : 0;
    runtime_note_program((const void *)region.routine);
    unsigned result =
        fork(region.team ? run_member : region.routine, region.team ? &region : region.data,
             rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]);
    if (region.team)
        team_pass_barrier();
    if (is_followed)
        team_end(region.team);
    return result;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP_FORK(name, first_of_data)                                                             \
    EXPORTED unsigned name(Routine *routine, void *data, Word a, Word b, Word c, Word d, Word e,   \
                           Word f) {                                                               \
        return run_region(IN_RUNTIME(name, (const void *)routine),                                 \
                          (Region){first_of_data, routine, data, 0}, (Word[]){a, b, c, d, e, f});  \
    }

WRAP_FORK(GOMP_parallel, 0)
WRAP_FORK(GOMP_parallel_reductions, *(Word *)data)
WRAP_FORK(GOMP_parallel_sections, 0)
WRAP_FORK(GOMP_parallel_loop_static, 0)
WRAP_FORK(GOMP_parallel_loop_dynamic, 0)
WRAP_FORK(GOMP_parallel_loop_guided, 0)
WRAP_FORK(GOMP_parallel_loop_runtime, 0)
WRAP_FORK(GOMP_parallel_loop_nonmonotonic_dynamic, 0)
WRAP_FORK(GOMP_parallel_loop_nonmonotonic_guided, 0)
WRAP_FORK(GOMP_parallel_loop_nonmonotonic_runtime, 0)
WRAP_FORK(GOMP_parallel_loop_maybe_nonmonotonic_runtime, 0)

#define WRAP_END(name, ends_loop, waits)                                                           \
    EXPORTED Word name(void) {                                                                     \
        bool is_own = (waits) && is_in_team() && !tells_by_itself(CALLER);                         \
        if (ends_loop)                                                                             \
            team_end_loop();                                                                       \
        if (is_own)                                                                                \
            team_arrive();                                                                         \
        Word result = IN_RUNTIME(name, CALLER)();                                                  \
        if (is_own)                                                                                \
            team_pass_barrier();                                                                   \
        return result;                                                                             \
    }

WRAP_END(GOMP_barrier, false, true)
WRAP_END(GOMP_barrier_cancel, false, true)
WRAP_END(GOMP_loop_end, true, true)
WRAP_END(GOMP_loop_end_cancel, true, true)
WRAP_END(GOMP_loop_end_nowait, true, false)
WRAP_END(GOMP_sections_end, true, true)
WRAP_END(GOMP_sections_end_cancel, true, true)
WRAP_END(GOMP_sections_end_nowait, true, false)

static bool is_schedule_dynamic(const void *caller) {
    enum { DYNAMIC = 2, GUIDED = 3, KIND_BITS = 0xff };
    int kind = 0;
    void (*get)(int *, int *) = (void (*)(int *, int *))runtime_find("omp_get_schedule", caller);
    if (get && is_in_team())
        get(&kind, &(int){0});
    return (kind & KIND_BITS) == DYNAMIC || (kind & KIND_BITS) == GUIDED;
}

/* A thread's first chunk comes with the start of the loop, and stays its own. */
#define WRAP_NEXT(name, is_dynamic)                                                                \
    EXPORTED bool name(void *first, void *end) {                                                   \
        bool has_chunk = IN_RUNTIME(name, CALLER)(first, end);                                     \
        if (has_chunk && (is_dynamic))                                                             \
            team_take_chunk();                                                                     \
        return has_chunk;                                                                          \
    }

#define WRAP_SCHEDULE(schedule, is_dynamic)                                                        \
    WRAP_NEXT(GOMP_loop_##schedule##_next, is_dynamic)                                             \
    WRAP_NEXT(GOMP_loop_ull_##schedule##_next, is_dynamic)

WRAP_SCHEDULE(dynamic, true)
WRAP_SCHEDULE(guided, true)
WRAP_SCHEDULE(nonmonotonic_dynamic, true)
WRAP_SCHEDULE(nonmonotonic_guided, true)
WRAP_SCHEDULE(runtime, is_schedule_dynamic(CALLER))
WRAP_SCHEDULE(nonmonotonic_runtime, is_schedule_dynamic(CALLER))
WRAP_SCHEDULE(maybe_nonmonotonic_runtime, is_schedule_dynamic(CALLER))

EXPORTED unsigned GOMP_sections_next(void) {
    unsigned section = IN_RUNTIME(GOMP_sections_next, CALLER)();
    if (section)
        team_take_chunk();
    return section;
}

static void begin_llvm_loop(int schedule, const void *caller) {
    enum { DYNAMIC = 35, GUIDED = 36, AT_RUN_TIME = 37, KIND_BITS = 0xff };
    int kind = schedule & KIND_BITS;
    if (is_in_team())
        this_thread.lane->team.is_loop_dynamic =
            kind == DYNAMIC || kind == GUIDED ||
            (kind == AT_RUN_TIME && is_schedule_dynamic(caller));
}

static int after_llvm_chunk(int has_chunk) {
    if (is_in_team() && this_thread.lane->team.is_loop_dynamic)
        (has_chunk ? team_take_chunk : team_end_loop)();
    return has_chunk;
}

#define WRAP_DISPATCH(size, Index)                                                                 \
    EXPORTED void __kmpc_dispatch_init_##size(void *place, int thread, int schedule, Index a,      \
                                              Index b, Index c, Index d) {                         \
        begin_llvm_loop(schedule, CALLER);                                                         \
        IN_RUNTIME(__kmpc_dispatch_init_##size, CALLER)(place, thread, schedule, a, b, c, d);      \
    }                                                                                              \
    EXPORTED int __kmpc_dispatch_next_##size(void *place, int thread, void *a, void *b, void *c,   \
                                             void *d) {                                            \
        return after_llvm_chunk(                                                                   \
            IN_RUNTIME(__kmpc_dispatch_next_##size, CALLER)(place, thread, a, b, c, d));           \
    }

WRAP_DISPATCH(4, int32_t)
WRAP_DISPATCH(4u, uint32_t)
WRAP_DISPATCH(8, int64_t)
WRAP_DISPATCH(8u, uint64_t)

#define WRAP_LOCK(take, give, lock)                                                                \
    EXPORTED void take(void *argument) {                                                           \
        bool is_own = is_logged_here() && !tells_by_itself(CALLER);                                \
        if (is_own)                                                                                \
            runtime_lock_wait();                                                                   \
        IN_RUNTIME(take, CALLER)(argument);                                                        \
        if (is_own)                                                                                \
            runtime_lock_taken(lock, CALLER);                                                      \
    }                                                                                              \
    EXPORTED void give(void *argument) {                                                           \
        if (is_logged_here() && !tells_by_itself(CALLER))                                          \
            runtime_lock_release(lock, CALLER);                                                    \
        IN_RUNTIME(give, CALLER)(argument);                                                        \
    }

WRAP_LOCK(GOMP_critical_start, GOMP_critical_end, UNNAMED_CRITICAL)
WRAP_LOCK(GOMP_critical_name_start, GOMP_critical_name_end, argument)
WRAP_LOCK(omp_set_lock, omp_unset_lock, argument)
WRAP_LOCK(omp_set_lock_, omp_unset_lock_, argument)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
