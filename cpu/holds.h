/* A thread's stack of held locks, and the statistics that each hold adds to. A hold is counted when
 * it ends, wait and all, so that every figure covers the same acquisitions. */
#pragma once

#include "cpu/state.h"

void hold_move_to_top(Thread *thread, const LockSpec *spec);
void hold_observe(const Simulation *sim, const Thread *thread, const Hold *hold);

/* Starts a request. The hold is right as it stands if the lock comes at once and for free. */
HOT_INLINE Hold *hold_open(const Simulation *sim, Thread *thread, Site *site) {
    Hold *hold = thread->holds_end++;
    *hold = (Hold){.site = site, .lock = site->locks, .requested = sim->now, .acquired = sim->now};
    if (site->shards > 1)
        hold->lock += random_below(&thread->shard_random, site->shards);
    thread->shield += site->shield;
    return hold;
}

/* A request that meets a release at the same instant did not have to wait, whichever came first. */
HOT_INLINE void hold_begin_after_wait(Hold *hold, Ticks now) {
    hold->acquired = now;
    hold->was_contended = now > hold->requested || hold->was_suspended;
}

/* Puts the thread's hold on a lock on top of its stack, where it nearly always is. */
HOT_INLINE Hold *hold_select(Thread *thread, const LockSpec *spec) {
    if (UNLIKELY(thread->holds_end[-1].site->spec != spec))
        hold_move_to_top(thread, spec);
    return thread->holds_end - 1;
}

HOT_INLINE void hold_record(Simulation *sim, const Thread *thread, const Hold *hold) {
    Site *site = hold->site;
    Ticks held = sim->now - hold->acquired;
    Ticks waited = hold->acquired - hold->requested;
    site->counted.acquisitions++;
    site->counted.contentions += hold->was_contended;
    site->counted.hold_total += (double)held;
    site->counted.wait_total += (double)waited;
    Histogram *const wait_histograms[] = {&sim->discarded, &site->row->waits};
    if (UNLIKELY(!histogram_add(&site->row->holds, held) ||
                 !histogram_add(wait_histograms[hold->was_contended], waited)))
        simulation_run_out_of_memory(sim);
    if (UNLIKELY(sim->observer))
        hold_observe(sim, thread, hold);
}

HOT_INLINE void hold_close(Thread *thread) {
    thread->shield -= (--thread->holds_end)->site->shield;
}
