#include "sim/excerpt_plan.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_OPS = 40000, /* in an excerpt */
    MOST_OPS = 400000,
    LEAST_FACTOR = 4, /* below it, three replications would save too little */
    FEWEST_BLOCK_OPS = 96,
    MOST_PIECE_OPS = 2000,
    RARE_HOLDS = 20, /* in an excerpt */
};

/* Longer excerpts are truer, and a longer recording can afford them. */
static const double OPS_PER_SECOND_OF_WORK = 150000;

/* Shares of an excerpt's work. One op may have this much, and is an outlier beyond that much. */
static const double LONGEST_WORK = 0.02, USUAL_WORK = 0.0003;
/* Of a lock's holds, the most that may be counted twice; of all ops, the most that may be lost. */
static const double MOST_OVERCOUNT = 0.1, MOST_LOST = 0.02;

typedef struct {
    const Model *model;
    const Op *ops;
    size_t op_count;
    double work;
    uint64_t *holds, *anchored_holds; /* by the model's lock */
    bool *is_anchored;

    uint32_t factor, usual_work, longest_work;
    ARRAY(Span) spans;
    ARRAY(Outlier) outliers;
    bool has_failed;
} Planner;

static bool uses_lock(Op op) {
    return op_effect(op) == EFFECT_ACQUIRES || op_effect(op) == EFFECT_ACCESSES;
}

static int change_in_holds(Op op) {
    return (op_effect(op) == EFFECT_ACQUIRES) - (op_effect(op) == EFFECT_RELEASES);
}

static uint32_t lock_of(const Planner *planner, Op op) {
    return planner->model->sites[planner->model->groups[0].code.sites[op.operand]].lock;
}

static void count_holds_and_work(Planner *planner, const Program *program) {
    for (const Op *op = planner->ops; op < planner->ops + planner->op_count; op++) {
        if (uses_lock(*op))
            planner->holds[lock_of(planner, *op)]++;
        if (OP_TRAITS[op->code].then_works)
            planner->work += program_ticks_of(program, *op);
    }
}

static bool may_be_left_out(const Planner *planner, Op op, int outer_holds) {
    if (op.value > planner->longest_work)
        return false;
    if (uses_lock(op))
        return !planner->is_anchored[lock_of(planner, op)];
    return op.code == OP_WORK || op.code == OP_RELEASE ||
           (op.code == OP_RELEASE_BENEATH && outer_holds == 0);
}

/* The number of ops from `first` until its thread holds no more than before. 0 if an excerpt could
 * not do without them. */
static uint32_t measure_piece(const Planner *planner, const Op *first, int outer_holds) {
    int holds = 0;
    for (uint32_t count = 0; count < MOST_PIECE_OPS; count++) {
        holds += change_in_holds(first[count]);
        if (holds < 0 || !may_be_left_out(planner, first[count], outer_holds))
            return 0;
        if (holds == 0)
            return count + 1;
    }
    return 0;
}

static void add_piece(Planner *planner, uint32_t first, uint32_t count) {
    Span *last = planner->spans.count > 0 ? &planner->spans.items[planner->spans.count - 1] : NULL;
    if (!last || last->type != SPAN_BLOCK || last->op_count >= FEWEST_BLOCK_OPS) {
        planner->has_failed |= !ARRAY_PUSH(planner->spans, (Span){first, .type = SPAN_BLOCK});
        if (planner->has_failed)
            return;
        last = &planner->spans.items[planner->spans.count - 1];
    }
    uint64_t work = 0;
    int holds = 0;
    for (uint32_t i = first; i < first + count; i++) {
        Op op = planner->ops[i];
        holds += change_in_holds(op);
        work += op.value < planner->usual_work ? op.value : planner->usual_work;
        if (op.value > planner->usual_work)
            planner->has_failed |= !ARRAY_PUSH(planner->outliers, (Outlier){i, holds > 0});
    }
    last->op_count += count;
    last->work += (float)work;
}

static void add_lone_op(Planner *planner, uint32_t number) {
    Op op = planner->ops[number];
    bool is_border = !OP_TRAITS[op.code].then_works && op_effect(op) != EFFECT_BLOCKS;
    if (uses_lock(op))
        planner->anchored_holds[lock_of(planner, op)]++;
    planner->has_failed |= !ARRAY_PUSH(
        planner->spans, (Span){number, 1, .type = is_border ? SPAN_BORDER : SPAN_ANCHOR});
}

static void divide(Planner *planner) {
    planner->spans.count = planner->outliers.count = 0;
    memset(planner->anchored_holds, 0, planner->model->lock_count * sizeof(uint64_t));
    int holds = 0;
    for (uint32_t next = 0; next < planner->op_count && !planner->has_failed;) {
        uint32_t count = measure_piece(planner, &planner->ops[next], holds);
        if (count > 0) {
            add_piece(planner, next, count);
            next += count;
        } else {
            holds += change_in_holds(planner->ops[next]);
            add_lone_op(planner, next++);
        }
    }
}

/* An anchored hold of an ordinary lock is multiplied like the others when a run is scaled up.
 * Returns whether it found a lock with too many of those. */
static bool anchor_overcounted_locks(Planner *planner) {
    bool has_found = false;
    for (uint32_t lock = 0; lock < planner->model->lock_count; lock++) {
        double counted = (double)planner->anchored_holds[lock] * planner->factor;
        if (!planner->is_anchored[lock] && counted > MOST_OVERCOUNT * (double)planner->holds[lock])
            has_found = planner->is_anchored[lock] = true;
    }
    return has_found;
}

static bool is_faithful_and_short(const Planner *planner) {
    size_t lone_ops = 0;
    size_t lost_ops = 0;
    size_t blocks = 0;
    size_t ops = 0; /* both of the present stretch */
    for (size_t i = 0; i < planner->spans.count; i++) {
        const Span *span = &planner->spans.items[i];
        lone_ops += span->type != SPAN_BLOCK;
        blocks += span->type == SPAN_BLOCK;
        ops += span->type == SPAN_BLOCK ? span->op_count : 0;
        if (span->type != SPAN_BORDER)
            continue;
        lost_ops += blocks < (size_t)FEWEST_BLOCKS_IN_STRETCH * planner->factor ? ops : 0;
        blocks = ops = 0;
    }
    return lone_ops <= planner->op_count / planner->factor / 2 &&
           (double)lost_ops <= MOST_LOST * (double)planner->op_count;
}

static bool try_factor(Planner *planner, uint32_t factor) {
    planner->factor = factor;
    double longest = fmin(LONGEST_WORK * planner->work / factor, FIRST_DISTRIBUTION / 4);
    planner->longest_work = (uint32_t)longest;
    planner->usual_work = (uint32_t)(longest * USUAL_WORK / LONGEST_WORK);
    for (uint32_t lock = 0; lock < planner->model->lock_count; lock++)
        planner->is_anchored[lock] = planner->holds[lock] < (uint64_t)RARE_HOLDS * factor ||
                                     planner->model->locks[lock].shortening > 1;
    do {
        divide(planner);
        if (planner->has_failed || !is_faithful_and_short(planner))
            return false;
    } while (anchor_overcounted_locks(planner));
    return true;
}

static uint32_t choose_factor(const Planner *planner) {
    const Model *model = planner->model;
    double seconds =
        planner->work / TICKS_PER_STEP * model->sample_factor * model->machine.step_ns / 1e9;
    double ops = fmin(fmax(OPS_PER_SECOND_OF_WORK * seconds, FEWEST_OPS), MOST_OPS);
    return (uint32_t)fmax((double)planner->op_count / ops, LEAST_FACTOR);
}

static uint32_t count_busy_threads(const Planner *planner) {
    uint32_t busy = 0;
    size_t blocks = 0;
    for (size_t i = 0; i < planner->spans.count; i++) {
        const Span *span = &planner->spans.items[i];
        blocks += span->type == SPAN_BLOCK;
        if (planner->ops[span->first_op].code == OP_END) {
            busy += blocks >= planner->factor;
            blocks = 0;
        }
    }
    return busy;
}

static const ExcerptPlan *keep(const Planner *planner, Arena *arena) {
    ExcerptPlan *plan = ARENA_NEW(arena, ExcerptPlan, 1);
    Span *spans = ARENA_NEW(arena, Span, planner->spans.count);
    Outlier *outliers = ARENA_NEW(arena, Outlier, planner->outliers.count);
    if (!plan || !spans || !outliers)
        return NULL;
    for (size_t i = 0; i < planner->spans.count; i++)
        spans[i] = planner->spans.items[i];
    for (size_t i = 0; i < planner->outliers.count; i++)
        outliers[i] = planner->outliers.items[i];
    *plan = (ExcerptPlan){
        planner->factor, planner->usual_work,  count_busy_threads(planner), spans,
        outliers,        planner->spans.count, planner->outliers.count,     planner->is_anchored};
    return plan;
}

bool excerpt_plan_make(const Model *model, Arena *arena, const ExcerptPlan **plan) {
    const Program *program = model->groups[0].code.program;
    Planner planner = {model, program->ops.items, .op_count = program->ops.count};
    *plan = NULL;
    if (program->ops.count < (size_t)LEAST_FACTOR * FEWEST_OPS)
        return true;
    planner.holds = ARENA_NEW(arena, uint64_t, model->lock_count);
    planner.anchored_holds = ARENA_NEW(arena, uint64_t, model->lock_count);
    planner.is_anchored = ARENA_NEW(arena, bool, model->lock_count);
    if (!planner.holds || !planner.anchored_holds || !planner.is_anchored)
        return false;
    count_holds_and_work(&planner, program);
    uint32_t factor = choose_factor(&planner);
    while (factor >= LEAST_FACTOR && !planner.has_failed && !try_factor(&planner, factor))
        factor /= 2;
    if (factor >= LEAST_FACTOR && !planner.has_failed) {
        *plan = keep(&planner, arena);
        planner.has_failed = !*plan;
    }
    free(planner.spans.items);
    free(planner.outliers.items);
    return !planner.has_failed;
}

static bool may_form_convoy(const LockSpec *lock, LockTest *may_sleep) {
    return !may_sleep(lock) && !lock->is_line && !lock->has_one_user && !lock->is_removed &&
           !lock->is_private && lock->shortening == 1;
}

bool excerpts_suit(const Model *model, uint32_t cpus, LockTest *may_sleep) {
    const ExcerptPlan *plan = model->excerpt_plan;
    for (uint32_t i = 0; plan && plan->busy_threads > cpus && i < model->lock_count; i++)
        if (may_form_convoy(&model->locks[i], may_sleep) && !plan->is_anchored[i])
            return false;
    return plan != NULL;
}

bool sample_has_short_slices(const Model *model, uint32_t cpus, LockTest *may_sleep) {
    if (model->sample_factor == 1 || !group_runs_once(model->groups))
        return false;
    for (uint32_t i = 0; model_thread_count(model, cpus) > cpus && i < model->lock_count; i++)
        if (may_form_convoy(&model->locks[i], may_sleep))
            return false;
    return true;
}
