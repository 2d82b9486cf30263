/* A thread's stack of held locks, and the statistics that each hold adds to. A hold is counted when
 * it ends, wait and all, so that every figure covers the same acquisitions. */
#pragma once

#include "cpu/state.h"

HOT_INLINE bool is_same_lock(const Site *a, const Site *b) {
    return a == b || (a->spec == b->spec && a->member == b->member);
}

void hold_move_to_top(Thread *thread, const Site *site);
void thread_rescale_work(Thread *thread);

/* Starts a request. The hold is right as it stands if the lock comes at once and for free. */
HOT_INLINE Hold *hold_open(Thread *thread, Site *site, Ticks now) {
    Hold *hold = thread->holds_end++;
    *hold = (Hold){.site = site, .lock = site->locks, .requested = now, .acquired = now};
    if (site->shards > 1)
        hold->lock += random_below(&thread->shard_random, site->shards);
    thread->shield += site->shield;
    return hold;
}

/* A request that meets a release at the same instant did not have to wait, whichever came first. */
HOT_INLINE void hold_begin_after_wait(Hold *hold, const Cpu *cpu, Ticks now) {
    hold->acquired = now;
    hold->acquired_on = cpu->number;
    hold->was_contended = now > hold->requested || hold->was_suspended;
}

/* Puts the thread's hold on a lock on top of its stack, where it nearly always is. */
HOT_INLINE Hold *hold_select(Thread *thread, const Site *site) {
    if (UNLIKELY(!is_same_lock(thread->holds_end[-1].site, site)))
        hold_move_to_top(thread, site);
    return thread->holds_end - 1;
}

HOT_INLINE void hold_record(Simulation *sim, const Thread *thread, const Hold *hold) {
    Site *site = hold->site;
    double held = (double)(sim->now - hold->acquired);
    site->counted.acquisitions++;
    site->by_thread[thread->number]++;
    site->counted.hold_total += held;
    bool has_memory = histogram_add(&site->row->holds, held);
    if (hold->was_contended) {
        double waited = (double)(hold->acquired - hold->requested);
        site->counted.contentions++;
        site->counted.wait_total += waited;
        has_memory &= histogram_add(&site->row->waits, waited);
    }
    if (UNLIKELY(!has_memory))
        simulation_run_out_of_memory(sim);
    if (UNLIKELY(sim->observer))
        observe_release(sim, thread->cpu, hold);
}

HOT_INLINE void hold_note_place(const Hold *hold, const Cpu *cpu) {
    Lock *lock = hold->lock;
    bool has_moved = (lock->last_cpu != cpu->number) & (lock->last_cpu != NO_CPU);
    hold->site->row->cpu_changes += has_moved;
    hold->site->row->contended_cpu_changes += has_moved & hold->was_contended;
    lock->last_cpu = cpu->number;
}

HOT_INLINE void hold_close(Thread *thread) {
    thread->shield -= (--thread->holds_end)->site->shield;
}
