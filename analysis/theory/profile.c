#include "analysis/theory/profile.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/sweep/statistics.h"
#include "locks/kinds.h"

/* Random arrivals have gaps whose deviation equals their mean. */
static const double BURSTY_VARIATION = 1.5;

typedef struct {
    RunningMoments gaps;
    uint32_t last_user; /* a thread's number plus one */
    double first_taken, last_released;
} Arrivals;

typedef struct {
    uint32_t site; /* the program's */
    double since;
} OpenHold;

/* Times are ticks of the current thread. */
typedef struct {
    const Model *model;
    const LinkedProgram *code;
    Run *run;
    Counters *by_site; /* the model's */
    double *releases;
    Arrivals *arrivals;
    uint32_t *touched, touched_count;
    OpenHold *held;
    uint32_t held_count, thread;
    double now, scale;
    bool is_past_barrier; /* and has taken no lock since */
} ProgramWalk;

bool can_profile(const Model *model) {
    for (size_t path = 0; path < PATH_COUNT; path++)
        if (model->paths[path].program &&
            model->paths[path].program != model->groups[0].code.program->paths[path])
            return false;
    return model->group_count == 1 && group_has_trace(&model->groups[0]);
}

static uint32_t lock_at(const ProgramWalk *walk, uint32_t site) {
    return walk->model->sites[walk->code->sites[site]].lock;
}

static void rescale(ProgramWalk *walk) {
    walk->scale = 1 / walk->model->machine.core_speed;
    for (uint32_t i = 0; i < walk->held_count; i++)
        walk->scale *= walk->model->locks[lock_at(walk, walk->held[i].site)].hold_scale;
}

static void acquire(ProgramWalk *walk, uint32_t site) {
    uint32_t lock = lock_at(walk, site);
    Arrivals *arrivals = &walk->arrivals[lock];
    if (arrivals->last_user == walk->thread) {
        moments_add(&arrivals->gaps, walk->now - arrivals->last_released);
    } else {
        *arrivals = (Arrivals){arrivals->gaps, walk->thread, walk->now, walk->now};
        walk->touched[walk->touched_count++] = lock;
    }
    walk->run->locks[lock].cautions |= walk->is_past_barrier ? CAUTION_BURSTY : 0;
    walk->is_past_barrier = false;
    walk->held[walk->held_count++] = (OpenHold){site, walk->now};
    walk->scale *= walk->model->locks[lock].hold_scale;
}

static bool release(ProgramWalk *walk, uint32_t site) {
    const Names *sites = &walk->code->program->sites;
    OpenHold *place = &walk->held[--walk->held_count];
    while (names_scope(sites, place->site) != names_scope(sites, site))
        place--;
    OpenHold hold = *place;
    memmove(place, place + 1, (size_t)(walk->held + walk->held_count - place) * sizeof hold);
    uint32_t lock = lock_at(walk, site);
    if (walk->model->locks[lock].hold_scale != 1)
        rescale(walk);
    if (walk->model->locks[lock].is_removed)
        return true;
    Counters counted = {1, .hold_total = (walk->now - hold.since) / TICKS_PER_STEP};
    counters_add(&walk->run->locks[lock].counters, counted);
    counters_add(&walk->by_site[walk->code->sites[hold.site]], counted);
    walk->releases[walk->code->sites[site]]++;
    walk->arrivals[lock].last_released = walk->now;
    return histogram_add(&walk->run->locks[lock].holds, walk->now - hold.since);
}

static bool count_access(ProgramWalk *walk, uint32_t site) {
    uint32_t line = lock_at(walk, site);
    if (walk->model->locks[line].is_removed)
        return true;
    walk->run->locks[line].counters.acquisitions++;
    walk->by_site[walk->code->sites[site]].acquisitions++;
    return histogram_add(&walk->run->locks[line].holds, 0);
}

/* A thread is taken to start again when it ends, which gives the gap round its ends. */
static void end_thread(ProgramWalk *walk) {
    for (uint32_t i = 0; i < walk->touched_count; i++) {
        Arrivals *arrivals = &walk->arrivals[walk->touched[i]];
        moments_add(&arrivals->gaps, walk->now - arrivals->last_released + arrivals->first_taken);
    }
    walk->touched_count = 0;
    walk->now = 0;
    walk->is_past_barrier = false;
    walk->thread++;
}

static double duration_of(const Program *program, Op op) {
    return op.value < FIRST_DISTRIBUTION
               ? op.value
               : program->distributions.items[op.value - FIRST_DISTRIBUTION].mean;
}

/* Only under a lock does blocking pass time, since it then lengthens the hold. */
static void block(ProgramWalk *walk, Op op) {
    if (walk->held_count > 0 && !walk->model->groups[0].is_saturated)
        walk->now += duration_of(walk->code->program, op);
    for (uint32_t i = 0; i < walk->held_count; i++)
        walk->run->locks[lock_at(walk, walk->held[i].site)].cautions |= CAUTION_HELD_ASLEEP;
}

/* Returns false if memory runs out. */
static bool take_effect(ProgramWalk *walk, Op op) {
    switch (op_effect(op)) {
    case EFFECT_ACQUIRES:
        acquire(walk, op.operand);
        break;
    case EFFECT_RELEASES:
        return release(walk, op.operand);
    case EFFECT_ACCESSES:
        return count_access(walk, op.operand);
    case EFFECT_COMMITS:
        walk->run->transactions += op.operand & COMMIT_COUNTS;
        break;
    case EFFECT_BLOCKS:
        block(walk, op);
        break;
    case EFFECT_MEETS:
        walk->is_past_barrier = true;
        break;
    case EFFECT_ENDS:
        end_thread(walk);
        break;
    case EFFECT_WORKS:
    case EFFECT_SIGNALS:
    case EFFECT_DIVIDES:
    case EFFECT_DESCRIBES:
        break;
    case EFFECT_STEERS: /* a trace has no control flow */
        UNREACHABLE();
    }
    return true;
}

static bool walk_op(ProgramWalk *walk, Op op) {
    if (!take_effect(walk, op))
        return false;
    double work =
        OP_TRAITS[op.code].then_works ? duration_of(walk->code->program, op) * walk->scale : 0;
    walk->now += work;
    walk->run->elapsed += work / TICKS_PER_STEP;
    return true;
}

static bool list_routines(const ProgramWalk *walk, Arena *arena) {
    const Model *model = walk->model;
    for (uint32_t i = 0; i < model->site_count; i++)
        walk->run->locks[model->sites[i].lock].site_count++;
    for (uint32_t i = 0; i < model->site_count; i++) {
        LockResult *lock = &walk->run->locks[model->sites[i].lock];
        if (!lock->sites) {
            lock->sites = calloc(lock->site_count, sizeof *lock->sites);
            lock->released_by.items = ARENA_NEW(arena, NamedAmount, lock->site_count);
            lock->site_count = 0;
        }
        if (!lock->sites || !lock->released_by.items)
            return false;
        lock->sites[lock->site_count++] = (NamedCounters){model->sites[i].name, walk->by_site[i]};
        if (walk->releases[i] > 0)
            lock->released_by.items[lock->released_by.count++] =
                (NamedAmount){model->sites[i].name, walk->releases[i]};
    }
    return true;
}

static bool walk_program(ProgramWalk *walk, Arena *arena) {
    const Program *program = walk->code->program;
    Run *run = walk->run;
    for (; run->lock_count < walk->model->lock_count; run->lock_count++) {
        const LockSpec *spec = &walk->model->locks[run->lock_count];
        run->locks[run->lock_count] = lock_result_unknown(spec->name, spec->kind->name);
        run->locks[run->lock_count].nested_in = spec->nested_in;
        run->locks[run->lock_count].stands_for = (uint32_t)spec->stands_for;
        run->locks[run->lock_count].shortening = spec->shortening;
        run->locks[run->lock_count].sharing = sharing_of(spec);
    }
    for (size_t i = 0; i < program->ops.count; i++)
        if (!walk_op(walk, program->ops.items[i]))
            return false;
    for (size_t lock = 0; lock < run->lock_count; lock++)
        if (moments_variation(walk->arrivals[lock].gaps) > BURSTY_VARIATION)
            run->locks[lock].cautions |= CAUTION_BURSTY;
    run->transactions += run->transactions == 0;
    return list_routines(walk, arena);
}

bool profile_trace(const Model *model, Arena *arena, Run *run) {
    const LinkedProgram *code = &model->groups[0].code;
    *run = (Run){.threads = (uint32_t)code->program->threads.count,
                 .locks = calloc((size_t)model->lock_count + 1, sizeof(LockResult))};
    Arena scratch = {0};
    ProgramWalk walk = {model,
                        code,
                        run,
                        .by_site = ARENA_NEW(&scratch, Counters, model->site_count),
                        .releases = ARENA_NEW(&scratch, double, model->site_count),
                        .arrivals = ARENA_NEW(&scratch, Arrivals, model->lock_count),
                        .touched = ARENA_NEW(&scratch, uint32_t, model->lock_count),
                        .held = ARENA_NEW(&scratch, OpenHold, code->program->most_held),
                        .thread = 1,
                        .scale = 1 / model->machine.core_speed};
    bool is_done = run->locks && walk.by_site && walk.releases && walk.arrivals && walk.touched &&
                   walk.held && walk_program(&walk, arena);
    if (is_done)
        run_scale_up(run, model);
    arena_free(&scratch);
    return is_done;
}
