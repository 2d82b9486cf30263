#include "sim/excerpt_model.h"

#include <math.h>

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

/* Whether the model replays a sample whose slices may shrink with it, by the same rule. */
static bool sample_has_short_slices(const Model *model, uint32_t cpus, LockTest *may_sleep) {
    if (model->sample_factor == 1 || !group_runs_once(model->groups))
        return false;
    for (uint32_t i = 0; model_thread_count(model, cpus) > cpus && i < model->lock_count; i++)
        if (may_form_convoy(&model->locks[i], may_sleep))
            return false;
    return true;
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

const Model *model_of_excerpt(const Model *whole, uint32_t replication, LockTest *may_sleep,
                              Arena *arena) {
    const ExcerptPlan *plan = whole->excerpt_plan;
    Model *model = ARENA_COPY(arena, whole, 1);
    Group *group = ARENA_COPY(arena, whole->groups, 1);
    LockSpec *locks = ARENA_COPY(arena, whole->locks, whole->lock_count);
    if (!model || !group || !locks)
        return NULL;
    for (uint32_t i = 0; i < whole->lock_count; i++)
        locks[i].shortening *= plan->is_anchored[i] ? plan->factor : 1;
    model->groups = group;
    model->sample_factor *= plan->factor;
    shorten_slices(model, locks, may_sleep);
    group->code.program = plan->excerpts[replication % EXCERPT_COUNT];
    return model;
}

const Model *model_of_whole(const Model *whole, uint32_t cpus, LockTest *may_sleep, Arena *arena) {
    if (!sample_has_short_slices(whole, cpus, may_sleep))
        return whole;
    Model *model = ARENA_COPY(arena, whole, 1);
    LockSpec *locks = ARENA_COPY(arena, whole->locks, whole->lock_count);
    if (!model || !locks)
        return NULL;
    shorten_slices(model, locks, may_sleep);
    return model;
}
