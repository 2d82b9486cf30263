#include "sim/excerpt_plan.h"

#include <math.h>

#include "sim/excerpt.h"

enum {
    FEWEST_OPS = 40000, /* in an excerpt */
    MOST_OPS = 400000,
    LEAST_FACTOR = 4, /* below it, three replications would save too little */
    /* These four count what an excerpt would have. A phase is the ops between two of those that tie
       threads together. */
    RARE_HOLDS = 20,
    OPS_OF_SHORT_PHASE = 384,
    OPS_PER_BORDER = 4, /* with fewer, it would have little but the first holds after each */
    OPS_OF_BUSY_THREAD = 96,
};

/* Longer excerpts are truer, and a longer recording can afford them. */
static const double OPS_PER_SECOND_OF_WORK = 150000;

/* Of an excerpt's work, the most that one op may have and still be left to chance. */
static const double LONG_WORK = 0.006;

/* Of a lock's holds, the most that may be counted twice; of all ops, the most in short phases.
 */
static const double MOST_OVERCOUNT = 0.1, MOST_IN_SHORT_PHASES = 0.02;

typedef struct {
    const Model *model;
    const Program *whole;
    double work;
    uint64_t *holds, *border_holds; /* by the model's lock */
    bool *is_anchored;
    uint16_t *accounts; /* by the program's site */
    ExcerptRule rule;
    bool has_failed;
} Planner;

static uint32_t lock_at(const Planner *planner, uint32_t site) {
    return planner->model->sites[planner->model->groups[0].code.sites[site]].lock;
}

#define FOR_EACH_OP(op, program)                                                                   \
    for (const Op *(op) = (program)->ops.items;                                                    \
         (op) < (program)->ops.items + (program)->ops.count; (op)++)

static void count_holds_and_work(Planner *planner) {
    FOR_EACH_OP (op, planner->whole) {
        if (op_uses_lock(*op))
            planner->holds[lock_at(planner, op->operand)]++;
        if (OP_TRAITS[op->code].then_works)
            planner->work += program_ticks_of(planner->whole, *op);
    }
}

static uint32_t choose_factor(const Planner *planner) {
    const Model *model = planner->model;
    double seconds =
        planner->work / TICKS_PER_STEP * model->sample_factor * model->machine.step_ns / 1e9;
    double ops = fmin(fmax(OPS_PER_SECOND_OF_WORK * seconds, FEWEST_OPS), MOST_OPS);
    return (uint32_t)fmax((double)planner->whole->ops.count / ops, LEAST_FACTOR);
}

/* Threads that have only a few holds between their waits for each other hardly contend. */
static bool has_long_phases(const Program *whole, uint32_t factor) {
    size_t in_short_phases = 0;
    size_t length = 0;
    FOR_EACH_OP (op, whole) {
        if (OP_TRAITS[op->code].then_works || op_effect(*op) == EFFECT_BLOCKS) {
            length += op_uses_lock(*op) || op_effect(*op) == EFFECT_RELEASES;
            continue;
        }
        in_short_phases += length < (size_t)OPS_OF_SHORT_PHASE * factor ? length : 0;
        length = 0;
    }
    return (double)in_short_phases <= MOST_IN_SHORT_PHASES * (double)whole->ops.count;
}

static uint32_t count_busy_threads(const Program *whole, uint32_t factor) {
    uint32_t busy = 0;
    const Op *first = whole->ops.items;
    FOR_EACH_OP (op, whole) {
        if (op->code == OP_END) {
            busy += (size_t)(op - first) >= (size_t)OPS_OF_BUSY_THREAD * factor;
            first = op;
        }
    }
    return busy;
}

/* A hold of an ordinary lock that had to be kept is multiplied like the others when a run is scaled
 * up. Returns whether it found a lock with too many of those. */
static bool anchor_overcounted_locks(Planner *planner, const Excerpt *excerpt) {
    for (uint32_t site = 0; site < names_count(&planner->whole->sites); site++)
        planner->border_holds[lock_at(planner, site)] += excerpt->border_holds[site];
    bool has_found = false;
    for (uint32_t lock = 0; lock < planner->model->lock_count; lock++) {
        double counted = (double)planner->border_holds[lock] * planner->rule.shortening.factor;
        if (!planner->is_anchored[lock] && counted > MOST_OVERCOUNT * (double)planner->holds[lock])
            has_found = planner->is_anchored[lock] = true;
        planner->border_holds[lock] = 0;
    }
    return has_found;
}

/* Each lock that is not anchored has one. */
static void assign_accounts(Planner *planner) {
    for (uint32_t site = 0; site < names_count(&planner->whole->sites); site++) {
        uint32_t lock = lock_at(planner, site);
        planner->accounts[site] = planner->is_anchored[lock] ? 0 : account_for(lock);
    }
}

/* Draws trial excerpts until it knows which locks to anchor. Returns whether the last was short. */
static bool settle_anchors(Planner *planner) {
    for (bool has_changed = true; has_changed;) {
        assign_accounts(planner);
        Arena scratch = {0};
        Excerpt trial;
        planner->has_failed = !excerpt_draw(&planner->rule, (Random){0}, &scratch, &trial);
        bool is_short =
            !planner->has_failed && trial.borders * OPS_PER_BORDER <=
                                        planner->whole->ops.count / planner->rule.shortening.factor;
        has_changed = is_short && anchor_overcounted_locks(planner, &trial);
        arena_free(&scratch);
        if (!is_short)
            return false;
    }
    return true;
}

static bool try_factor(Planner *planner, uint32_t factor) {
    double long_work = fmin(LONG_WORK * planner->work / factor, FIRST_DISTRIBUTION / 4);
    planner->rule = (ExcerptRule){
        planner->whole, {factor, .long_work = (uint32_t)long_work}, planner->accounts};
    for (uint32_t lock = 0; lock < planner->model->lock_count; lock++)
        planner->is_anchored[lock] = planner->holds[lock] < (uint64_t)RARE_HOLDS * factor ||
                                     planner->model->locks[lock].shortening > 1;
    return has_long_phases(planner->whole, factor) && settle_anchors(planner);
}

static const ExcerptPlan *draw_excerpts(const Planner *planner, Arena *arena) {
    uint32_t factor = planner->rule.shortening.factor;
    ExcerptPlan plan = {factor, count_busy_threads(planner->whole, factor),
                        .is_anchored = planner->is_anchored};
    for (uint32_t i = 0; i < EXCERPT_COUNT; i++) {
        Excerpt excerpt;
        if (!excerpt_draw(&planner->rule, random_stream(1, i), arena, &excerpt))
            return NULL;
        plan.excerpts[i] = excerpt.program;
    }
    return ARENA_COPY(arena, &plan, 1);
}

bool excerpt_plan_make(const Model *model, Arena *arena, const ExcerptPlan **plan) {
    const Program *whole = model->groups[0].code.program;
    *plan = NULL;
    if (whole->ops.count < (size_t)LEAST_FACTOR * FEWEST_OPS)
        return true;
    Planner planner = {model,
                       whole,
                       .holds = ARENA_NEW(arena, uint64_t, model->lock_count),
                       .border_holds = ARENA_NEW(arena, uint64_t, model->lock_count),
                       .is_anchored = ARENA_NEW(arena, bool, model->lock_count),
                       .accounts = ARENA_NEW(arena, uint16_t, names_count(&whole->sites))};
    if (!planner.holds || !planner.border_holds || !planner.is_anchored || !planner.accounts)
        return false;
    count_holds_and_work(&planner);
    for (uint32_t factor = choose_factor(&planner); factor >= LEAST_FACTOR && !planner.has_failed;
         factor /= 2)
        if (try_factor(&planner, factor))
            return (*plan = draw_excerpts(&planner, arena)) != NULL;
    return !planner.has_failed;
}
