/* Decides what a thread runs next: its own recorded ops, a pool's item, a transaction drawn from a
 * trace, or a scenario's transaction again. Nothing else in cpu/ knows how a group is replayed. */
#pragma once

#include "cpu/state.h"

/* Loads each of a group's threads with its first ops, and gives it its first CPU. Returns false if
 * memory runs out. */
bool replay_start_group(Simulation *sim, const Group *group, Site *sites, Thread *threads,
                        uint32_t count);

/* The recorded thread that this one replays, or NULL if it is no single one. */
const RecordedThread *replay_original(const Thread *thread);

/* Whether an I/O wait or a sleep that a saturated thread skips ends a transaction. */
bool replay_commits_at_skipped_wait(const Thread *thread);

/* For a model with weights: what its clones have done so far. */
Weight replay_weight_done(const Simulation *sim);

/* At the edge of an item: moves the thread to its pool's next one, or else out of the pool. */
void replay_take_item(Thread *thread, Op op);

HOT_INLINE bool replay_loops(const Thread *thread) {
    return thread->entry_count > 0;
}

/* Clones do not start or join each other, and a hopeful reading may do without other waits. */
static inline bool replay_skips_event(const Simulation *sim, const Thread *thread, Op op) {
    const Reading *reading = &sim->model->reading;
    if (op.value == ORDERS_THREADS)
        return replay_loops(thread);
    return reading->skips_waits || (reading->skips_spins && op.value == WAITER_SPINS);
}

/* All threads draw from one stream, so every CPU count sees the same series of transactions. */
HOT_INLINE void replay_draw_transaction(Simulation *sim, Thread *thread) {
    uint32_t count = thread->entry_count;
    uint32_t choice = count > 1 ? random_below(&sim->transaction_random, count) : 0;
    thread->next_op = thread->ops + thread->entries[choice];
    if (sim->model->weights)
        sim->drawn_weight = weight_add(sim->drawn_weight, sim->model->weights->by_entry[choice], 1);
}

/* A path that was traced has several runs. */
HOT_INLINE void replay_choose_run_of_path(Thread *kernel) {
    const Program *path = kernel->code->program;
    if (path->threads.count > 1)
        kernel->next_op +=
            path->threads
                .items[random_below(&kernel->sampler.random, (uint32_t)path->threads.count)]
                .first_op;
}
