#include "sim/excerpt.h"

#include <math.h>
#include <string.h>

/* A stretch's blocks are drawn this often, and the draw nearest to its right size is kept. */
enum { DRAWS = 16 };

typedef struct {
    const ExcerptPlan *plan;
    const Program *whole;
    Random random;
    ARRAY(Op) ops;
    uint32_t *positions; /* by span: where it begins in the excerpt */
    uint32_t *blocks;    /* the present stretch's spans that are blocks */
    size_t block_count;
    double *owed; /* excess work, for the next op of each site: after taking it, and releasing it */
    double saved[2]; /* shares of excess work that are not yet given out: free, and under a lock */
    const Outlier *next_outlier;
    bool has_failed;
} Cutter;

typedef struct {
    double ops, work;
} Size;

static void put(Cutter *cutter, Op op) {
    cutter->has_failed |= !ARRAY_PUSH(cutter->ops, op);
}

static void put_work(Cutter *cutter, double ticks) {
    for (Ticks left = round_ticks(ticks); left > 0; left -= FIRST_DISTRIBUTION - 1)
        put(cutter, (Op){OP_WORK, .value = (uint32_t)fmin((double)left, FIRST_DISTRIBUTION - 1)});
}

static double *owed_to(const Cutter *cutter, Op op) {
    return &cutter->owed[2 * (size_t)op.operand + (op_effect(op) == EFFECT_RELEASES)];
}

/* One long pause lets other threads run on, or fall asleep, as many short ones do not. So shares
 * are saved up until they make one. Work under a lock has to stay under one. */
static void share_out_excess(Cutter *cutter, const Span *span) {
    const ExcerptPlan *plan = cutter->plan;
    for (; cutter->next_outlier < plan->outliers + plan->outlier_count &&
           cutter->next_outlier->op < span->first_op + span->op_count;
         cutter->next_outlier++) {
        Op op = cutter->whole->ops.items[cutter->next_outlier->op];
        bool is_in_hold = cutter->next_outlier->is_in_hold && op.code != OP_WORK;
        double excess = op.value - plan->usual_work;
        double *saved = &cutter->saved[is_in_hold];
        *saved += excess / plan->factor;
        if (*saved < excess)
            continue;
        if (is_in_hold)
            *owed_to(cutter, op) += *saved;
        else
            put_work(cutter, *saved);
        *saved = 0;
    }
}

static void put_block(Cutter *cutter, const Span *span, double scale) {
    const Op *first = &cutter->whole->ops.items[span->first_op];
    uint32_t usual = cutter->plan->usual_work;
    for (const Op *next = first; next < first + span->op_count; next++) {
        Op op = *next;
        double work = scale * (op.value < usual ? op.value : usual);
        if (op.code != OP_WORK) {
            work += *owed_to(cutter, op);
            *owed_to(cutter, op) = 0;
        }
        op.value = work < FIRST_DISTRIBUTION - 1 ? (uint32_t)(work + 0.5) : FIRST_DISTRIBUTION - 1;
        put(cutter, op);
    }
}

static void put_lone_op(Cutter *cutter, const Span *span) {
    Op op = cutter->whole->ops.items[span->first_op];
    if (span->type == SPAN_ANCHOR && op.value < FIRST_DISTRIBUTION)
        op.value = (op.value + cutter->plan->factor / 2) / cutter->plan->factor;
    put(cutter, op);
}

/* One block from each run of `factor`, so that every phase of the thread is there. Returns the
 * span, or NULL if the draw falls beyond the last. */
static const Span *draw_block(const Cutter *cutter, Random *random, size_t run) {
    size_t block = run * cutter->plan->factor + random_below(random, cutter->plan->factor);
    return block < cutter->block_count ? &cutter->plan->spans[cutter->blocks[block]] : NULL;
}

static Size size_of_draw(const Cutter *cutter, Random random) {
    Size size = {0};
    for (size_t run = 0; run * cutter->plan->factor < cutter->block_count; run++) {
        const Span *span = draw_block(cutter, &random, run);
        if (span)
            size = (Size){size.ops + span->op_count, size.work + span->work};
    }
    return size;
}

static Random find_best_draw(Cutter *cutter, Size wanted) {
    Random best = cutter->random;
    double least_error = INFINITY;
    for (int i = 0; i < DRAWS; i++) {
        Random draw = {random_bits(&cutter->random)};
        Size size = size_of_draw(cutter, draw);
        double error =
            fabs(size.ops / wanted.ops - 1) + fabs((size.work + 1) / (wanted.work + 1) - 1);
        if (error < least_error) {
            least_error = error;
            best = draw;
        }
    }
    return best;
}

/* Lists the blocks of the stretch that begins at `first`, and returns an excerpt's share of them.
 */
static Size list_blocks(Cutter *cutter, size_t first) {
    Size all = {0};
    cutter->block_count = 0;
    for (const Span *span = &cutter->plan->spans[first]; span->type != SPAN_BORDER; span++) {
        if (span->type == SPAN_BLOCK) {
            cutter->blocks[cutter->block_count++] = (uint32_t)(span - cutter->plan->spans);
            all = (Size){all.ops + span->op_count, all.work + span->work};
        }
    }
    return (Size){all.ops / cutter->plan->factor, all.work / cutter->plan->factor};
}

/* The drawn blocks' work is scaled to the exact share, or threads would finish unevenly. Returns
 * the span after the stretch. */
static size_t cut_stretch(Cutter *cutter, size_t first) {
    const ExcerptPlan *plan = cutter->plan;
    Size wanted = list_blocks(cutter, first);
    bool is_short = cutter->block_count < (size_t)FEWEST_BLOCKS_IN_STRETCH * plan->factor;
    Random draw = is_short ? cutter->random : find_best_draw(cutter, wanted);
    double scale = is_short ? 0 : wanted.work / fmax(size_of_draw(cutter, draw).work, 1);
    size_t run = 0;
    const Span *drawn = is_short ? NULL : draw_block(cutter, &draw, run);
    for (const Span *span = &plan->spans[first];; span++) {
        cutter->positions[span - plan->spans] = (uint32_t)cutter->ops.count;
        share_out_excess(cutter, span);
        if (span->type == SPAN_BORDER) {
            put_work(cutter, cutter->saved[false]);
            cutter->saved[false] = 0;
        }
        if (span == drawn) {
            put_block(cutter, span, scale);
            drawn = draw_block(cutter, &draw, ++run);
        } else if (span->type != SPAN_BLOCK) {
            put_lone_op(cutter, span);
        } else if (is_short) {
            put_work(cutter, span->work / (double)plan->factor);
        }
        if (span->type == SPAN_BORDER)
            return (size_t)(span - plan->spans) + 1;
    }
}

static int compare_with_span(const void *op, const void *span) {
    return ORDER_OF(*(const uint32_t *)op, ((const Span *)span)->first_op);
}

/* Every op that something leads to is a border or follows one, and so begins a span. */
static uint32_t position_of(const Cutter *cutter, uint32_t op) {
    const ExcerptPlan *plan = cutter->plan;
    const Span *span = bsearch(&op, plan->spans, plan->span_count, sizeof *span, compare_with_span);
    return span ? cutter->positions[span - plan->spans] : 0;
}

static void *copy_of(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_array(arena, count, size);
    return copy && count > 0 ? memcpy(copy, items, count * size) : copy;
}

#define COPY_OF(arena, items, count) copy_of(arena, items, count, sizeof *(items))

/* It shares the whole program's names. */
static Program *assemble(const Cutter *cutter, Arena *arena) {
    Program *part = COPY_OF(arena, cutter->whole, 1);
    if (!part)
        return NULL;
    part->ops.count = cutter->ops.count;
    part->ops.items = COPY_OF(arena, cutter->ops.items, cutter->ops.count);
    part->threads.items = COPY_OF(arena, part->threads.items, part->threads.count);
    part->pool_items.items = COPY_OF(arena, part->pool_items.items, part->pool_items.count);
    part->distributions.items =
        COPY_OF(arena, part->distributions.items, part->distributions.count);
    if (!part->ops.items || !part->threads.items || !part->pool_items.items ||
        !part->distributions.items)
        return NULL;
    for (Op *op = part->ops.items; op < part->ops.items + part->ops.count; op++)
        if (op_effect(*op) == EFFECT_DIVIDES)
            op->value = position_of(cutter, op->value);
    for (size_t i = 0; i < part->threads.count; i++)
        part->threads.items[i].first_op = position_of(cutter, part->threads.items[i].first_op);
    for (size_t i = 0; i < part->pool_items.count; i++)
        part->pool_items.items[i].first_op =
            position_of(cutter, part->pool_items.items[i].first_op);
    for (size_t i = 0; i < part->distributions.count; i++)
        part->distributions.items[i].mean /= cutter->plan->factor;
    return part;
}

static Program *cut(const Program *whole, const ExcerptPlan *plan, Random random, Arena *arena) {
    Cutter cutter = {plan,
                     whole,
                     random,
                     .positions = malloc(plan->span_count * sizeof(uint32_t)),
                     .blocks = malloc(plan->span_count * sizeof(uint32_t)),
                     .owed = calloc(2 * (size_t)names_count(&whole->sites) + 1, sizeof(double)),
                     .next_outlier = plan->outliers};
    cutter.has_failed = !cutter.positions || !cutter.blocks || !cutter.owed;
    for (size_t span = 0; span < plan->span_count && !cutter.has_failed;)
        span = cut_stretch(&cutter, span);
    Program *part = cutter.has_failed ? NULL : assemble(&cutter, arena);
    free(cutter.ops.items);
    free(cutter.positions);
    free(cutter.blocks);
    free(cutter.owed);
    return part;
}

/* Slices shrink with the threads, so that these still share the CPUs evenly. Ending one under a
 * lock would put every other thread to sleep as often as in the whole, and at the whole cost. */
static void shorten_slices(Model *model, LockSpec *locks, LockTest *may_sleep) {
    const double shortest_ns = 10e3; /* below this, moves between CPUs would cost too many lines */
    for (LockSpec *lock = locks; lock < locks + model->lock_count; lock++)
        lock->defers_preemption |=
            lock->shortening < model->sample_factor && !lock->has_one_user && may_sleep(lock);
    model->locks = locks;
    model->whole_quantum = model->scheduler.quantum;
    double whole = (double)model->scheduler.quantum;
    double shortest = (double)ticks_from_steps(shortest_ns / model->machine.step_ns);
    model->scheduler.quantum =
        (Ticks)ceil(fmax(whole / model->sample_factor, fmin(shortest, whole)));
}

const Model *excerpt_draw(const Model *whole, LockTest *may_sleep, Random random, Arena *arena) {
    const ExcerptPlan *plan = whole->excerpt_plan;
    Model *model = COPY_OF(arena, whole, 1);
    Group *group = COPY_OF(arena, whole->groups, 1);
    LockSpec *locks = COPY_OF(arena, whole->locks, whole->lock_count);
    if (!model || !group || !locks)
        return NULL;
    for (uint32_t i = 0; i < whole->lock_count; i++)
        locks[i].shortening *= plan->is_anchored[i] ? plan->factor : 1;
    model->groups = group;
    model->sample_factor *= plan->factor;
    shorten_slices(model, locks, may_sleep);
    group->code.program = cut(group->code.program, plan, random, arena);
    return group->code.program ? model : NULL;
}

const Model *excerpt_of_all(const Model *whole, uint32_t cpus, LockTest *may_sleep, Arena *arena) {
    if (!sample_has_short_slices(whole, cpus, may_sleep))
        return whole;
    Model *model = COPY_OF(arena, whole, 1);
    LockSpec *locks = COPY_OF(arena, whole->locks, whole->lock_count);
    if (!model || !locks)
        return NULL;
    shorten_slices(model, locks, may_sleep);
    return model;
}
