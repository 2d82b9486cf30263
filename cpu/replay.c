#include "cpu/replay.h"

const RecordedThread *replay_original(const Thread *thread) {
    const Group *group = thread->group;
    return group_runs_once(group) ? &group->code.program->threads.items[thread->number_in_group]
                                  : NULL;
}

bool replay_commits_at_skipped_wait(const Thread *thread) {
    const Group *group = thread->group;
    return group_runs_once(group) && !group->code.program->has_commits && !group->is_background;
}

/* The next recorded thread that has transactions, wrapping round; `role` may be NULL. */
static const RecordedThread *next_role(const Program *program, const RecordedThread *role) {
    const RecordedThread *first = program->threads.items;
    do
        role = !role || role + 1 == first + program->threads.count ? first : role + 1;
    while (role->entry_count == 0);
    return role;
}

/* `role` is NULL if the thread may run any of the program's transactions. */
static void give_transactions(Thread *thread, const RecordedThread *role) {
    const Program *program = thread->code->program;
    thread->entries = program->entries.items + (role ? role->first_entry : 0);
    thread->entry_count = role ? role->entry_count : (uint32_t)program->entries.count;
}

static void choose_first_op(Simulation *sim, Thread *thread, const RecordedThread *role) {
    switch (thread->group->replay) {
    case REPLAY_RECORDED:
        thread->next_op += replay_original(thread)->first_op;
        return;
    case REPLAY_CLONE:
        give_transactions(thread, role);
        replay_draw_transaction(sim, thread);
        return;
    case REPLAY_NONE:
        give_transactions(thread, NULL);
        thread->only_entry = thread->group->is_background ? NULL : thread->ops + *thread->entries;
        return;
    }
    UNREACHABLE();
}

static int64_t pinned_cpu(const Thread *thread) {
    const Group *group = thread->group;
    if (group->is_spread)
        return thread->number_in_group;
    if (group->pin_count > 0)
        return group->pins[thread->number_in_group % group->pin_count];
    const RecordedThread *original = replay_original(thread);
    return original ? original->pinned_cpu : NOT_PINNED;
}

Weight replay_weight_done(const Simulation *sim) {
    Weight done = sim->drawn_weight;
    for (const Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++)
        done = weight_add(done, weight_from(thread->code->program, thread->next_op), -1);
    return done;
}

/* A clone does the items that its original did. */
void replay_take_item(Thread *thread, Op op) {
    const Program *program = thread->code->program;
    if (replay_loops(thread))
        return;
    if (!thread->after_pool)
        thread->after_pool = thread->ops + op.value + 1;
    uint32_t *next = &thread->next_items[op.operand];
    if (*next < program->pool_items.count && program->pool_items.items[*next].pool == op.operand) {
        thread->next_op = thread->ops + program->pool_items.items[(*next)++].first_op;
        return;
    }
    thread->next_op = thread->after_pool;
    thread->after_pool = NULL;
}

static uint32_t *find_first_items(Simulation *sim, const Program *program) {
    uint32_t *first = ARENA_NEW(&sim->arena, uint32_t, names_count(&program->pools));
    for (size_t i = program->pool_items.count; first && i-- > 0;)
        first[program->pool_items.items[i].pool] = (uint32_t)i;
    return first;
}

bool replay_start_group(Simulation *sim, const Group *group, Site *sites, Thread *threads,
                        uint32_t count) {
    bool has_roles = group_role_count(group) > 0;
    const RecordedThread *role = NULL;
    uint32_t *next_items = find_first_items(sim, group->code.program);
    for (Thread *thread = threads; thread < threads + count; thread++) {
        role = has_roles ? next_role(group->code.program, role) : NULL;
        thread_load(thread, &group->code, sites);
        choose_first_op(sim, thread, role);
        thread->next_items = next_items;
        thread->counted_flags = group->is_background ? 0 : COMMIT_COUNTS;
        sim->unfinished += !group->is_background;

        int64_t pin = pinned_cpu(thread);
        thread->task.is_pinned = pin != NOT_PINNED;
        thread->task.cpu = (pin != NOT_PINNED ? (uint32_t)pin : thread->number) % sim->cpu_count;
    }

    return next_items != NULL;
}
