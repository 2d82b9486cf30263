/* Turns ops into steps for the shortener, and what it keeps back into ops. An op has its work after
 * it, and a step before it. */
#include "sim/excerpt.h"

#include <string.h>

enum { STEPS_AT_ONCE = 8192 };

typedef struct {
    uint32_t in_whole, in_excerpt;
} Position;

typedef struct {
    const ExcerptRule *rule;
    Excerpt *excerpt;
    ARRAY(Op) ops;
    ARRAY(Position) borders;
    uint64_t owed; /* ticks that are not in an op yet, before they are divided by the factor */
    bool has_failed;
} Cutter;

/* A duration that is a distribution stays in its op, and the distribution is scaled. */
static bool has_plain_work(Op op) {
    return OP_TRAITS[op.code].then_works && op.value < FIRST_DISTRIBUTION;
}

static StepRole role_of(Op op) {
    if (!has_plain_work(op))
        return STEP_BORDER;
    OpEffect effect = op_effect(op);
    return effect == EFFECT_ACQUIRES   ? STEP_TAKES
           : effect == EFFECT_RELEASES ? STEP_GIVES
           : effect == EFFECT_ACCESSES ? STEP_TOUCHES
           : effect == EFFECT_WORKS    ? STEP_WORKS
                                       : STEP_BORDER;
}

/* A border's detail is the number of its op. */
static void make_step(const ExcerptRule *rule, uint32_t number, StepRole role, ThreadStep *step) {
    Op op = rule->whole->ops.items[number];
    bool is_of_lock = role != STEP_BORDER && role != STEP_WORKS;
    step->object = is_of_lock ? names_scope(&rule->whole->sites, op.operand) : 0;
    step->detail = is_of_lock ? op.operand : number;
    step->type = op.code;
    step->role = role & ROLE_MASK;
    unsigned account = is_of_lock && role != STEP_GIVES ? rule->accounts[op.operand] : 0;
    step->account = account & LAST_ACCOUNT;
    step->is_common = step->account != 0;
}

/* Plain work needs no step of its own, unless the sum grows too long for one. */
static void shorten(const ExcerptRule *rule, Shortener *shortener, ThreadStep *steps) {
    size_t count = 0;
    uint32_t work = 0;
    for (uint32_t number = 0; number < rule->whole->ops.count; number++) {
        Op op = rule->whole->ops.items[number];
        StepRole role = role_of(op);
        if (role != STEP_WORKS || work >= FIRST_DISTRIBUTION) {
            make_step(rule, number, role, &steps[count]);
            steps[count++].work = work;
            work = 0;
        }
        work += has_plain_work(op) ? op.value : 0;
        if (count < STEPS_AT_ONCE)
            continue;
        size_t used = shortener_add(shortener, steps, count, false);
        count -= used;
        memmove(steps, steps + used, count * sizeof *steps);
    }
    shortener_add(shortener, steps, count, true);
}

static void put(Cutter *cutter, Op op) {
    cutter->has_failed |= !ARRAY_PUSH(cutter->ops, op);
}

static void put_work(Cutter *cutter, uint32_t work) {
    uint32_t factor = cutter->rule->shortening.factor;
    cutter->owed += work;
    uint32_t ticks = (uint32_t)(cutter->owed / factor);
    cutter->owed %= factor;
    Op *last = cutter->ops.count > 0 ? &cutter->ops.items[cutter->ops.count - 1] : NULL;
    if (last && has_plain_work(*last) && ticks < FIRST_DISTRIBUTION - last->value)
        last->value += ticks;
    else if (ticks > 0)
        put(cutter, (Op){OP_WORK, .value = ticks});
}

static Op op_of_border(Cutter *cutter, uint32_t number) {
    uint32_t factor = cutter->rule->shortening.factor;
    Op op = cutter->rule->whole->ops.items[number];
    cutter->has_failed |=
        !ARRAY_PUSH(cutter->borders, (Position){number, (uint32_t)cutter->ops.count});
    if (has_plain_work(op))
        op.value = 0;
    else if (op_effect(op) == EFFECT_BLOCKS && op.value < FIRST_DISTRIBUTION)
        op.value = (op.value + factor / 2) / factor;
    return op;
}

static void put_step(Cutter *cutter, ThreadStep step) {
    put_work(cutter, step.work);
    if (step.role >= STEP_WORKS)
        return;
    Op op = step.role == STEP_BORDER ? op_of_border(cutter, step.detail)
                                     : (Op){step.type, .operand = step.detail & MAX_OPERAND};
    if (op_uses_lock(op) && !step.is_common)
        cutter->excerpt->border_holds[op.operand]++;
    put(cutter, op);
}

static int compare_with_position(const void *op, const void *position) {
    return ORDER_OF(*(const uint32_t *)op, ((const Position *)position)->in_whole);
}

static const Position *find_border(const Cutter *cutter, uint32_t op) {
    if (cutter->borders.count == 0)
        return NULL;
    return bsearch(&op, cutter->borders.items, cutter->borders.count, sizeof(Position),
                   compare_with_position);
}

/* Every op that something leads to is the very first, or a border, or follows one. */
static uint32_t position_of(const Cutter *cutter, uint32_t op) {
    const Position *own = find_border(cutter, op);
    const Position *before = find_border(cutter, op - 1);
    if (before && !has_plain_work(cutter->rule->whole->ops.items[op - 1]))
        return before->in_excerpt + 1;
    return own ? own->in_excerpt : 0;
}

static Program *assemble(const Cutter *cutter, Arena *arena) {
    Program *part = ARENA_COPY(arena, cutter->rule->whole, 1);
    if (!part)
        return NULL;
    part->ops.count = cutter->ops.count;
    part->ops.items = ARENA_COPY(arena, cutter->ops.items, cutter->ops.count);
    part->threads.items = ARENA_COPY(arena, part->threads.items, part->threads.count);
    part->pool_items.items = ARENA_COPY(arena, part->pool_items.items, part->pool_items.count);
    part->distributions.items =
        ARENA_COPY(arena, part->distributions.items, part->distributions.count);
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
        part->distributions.items[i].mean /= cutter->rule->shortening.factor;
    return part;
}

bool excerpt_draw(const ExcerptRule *rule, Random random, Arena *arena, Excerpt *excerpt) {
    Shortener shortener = {&rule->shortening, .random = random};
    ThreadStep *steps = calloc(STEPS_AT_ONCE, sizeof *steps);
    if (steps)
        shorten(rule, &shortener, steps);
    *excerpt =
        (Excerpt){.borders = shortener.borders,
                  .border_holds = ARENA_NEW(arena, uint64_t, names_count(&rule->whole->sites))};
    Cutter cutter = {rule, excerpt,
                     .has_failed = !steps || shortener.has_failed || !excerpt->border_holds};
    for (size_t i = 0; i < shortener.kept.count && !cutter.has_failed; i++)
        put_step(&cutter, shortener.kept.items[i]);
    excerpt->program = cutter.has_failed ? NULL : assemble(&cutter, arena);
    free(steps);
    free(cutter.ops.items);
    free(cutter.borders.items);
    shortener_free(&shortener);
    return excerpt->program != NULL;
}
