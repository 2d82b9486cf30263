/* A thread's stack of held locks, and the statistics that each hold adds to. A hold is counted when
 * it ends, wait and all, so that every figure covers the same acquisitions. */
#pragma once

#include "cpu/state.h"

/* Moves the thread's hold on a site's lock to the top of its stack. */
void hold_move_to_top(Thread *thread, const Site *site);

void thread_rescale_work(const Simulation *sim, Thread *thread);

/* A wake-up works on the woken thread's CPU, and anything else on its own. */
static inline uint32_t cpu_concerned(const Thread *thread) {
    const Cpu *cpu = thread->cpu;
    return !thread->group && cpu->duty == DUTY_WAKE_PATH ? cpu->to_wake.first->cpu : cpu->number;
}

HOT_INLINE uint32_t draw_shard(Thread *thread, const Site *site) {
    if (UNLIKELY(site->spec->is_per_cpu))
        return cpu_concerned(thread);
    bool is_spread = site->shards > 1 &&
                     (site->skew == 0 || random_bits(&thread->shard_random) >> 32 > site->skew);
    return is_spread ? random_below(&thread->shard_random, site->shards) : 0;
}

/* Starts a request. The hold is right as it stands if the lock comes at once and for free. */
HOT_INLINE Hold *hold_open(Thread *thread, Site *site, Ticks now) {
    Hold *hold = thread->holds_end++;
    *hold = (Hold){
        .site = site, .lock = site->locks, .requested = now, .acquired = now, .is_plain = true};
    if (UNLIKELY(!site->is_simple)) {
        hold->is_plain = site->is_plain;
        if (site->shards > 1)
            hold->lock += draw_shard(thread, site);
    }
    return hold;
}

HOT_INLINE void hold_add_duration(Simulation *sim, Durations *durations, double *total,
                                  Ticks duration) {
    *total += (double)duration;
    if (UNLIKELY(!durations_add(durations, duration)))
        simulation_run_out_of_memory(sim);
}

/* A request that met a release at the same instant did not have to wait, whichever came first. */
HOT_INLINE void hold_record(Simulation *sim, const Cpu *cpu, const Thread *thread, const Hold *hold,
                            Ticks now) {
    Site *site = hold->site;
    LockResult *row = site->row;
    uint64_t has_moved = 0;
    if (LIKELY(hold->lock)) {
        has_moved = LIKELY(hold->lock->last_cpu != NO_CPU) && hold->lock->last_cpu != cpu->number;
        hold->lock->last_cpu = cpu->number;
    }
    row->cpu_changes += has_moved;
    site->counted.acquisitions++;
    site->by_thread[thread->number]++;
    if (hold->acquired > hold->requested || hold->was_suspended) {
        row->contended_cpu_changes += has_moved;
        site->counted.contentions++;
        hold_add_duration(sim, site->waits, &site->counted.wait_total,
                          hold->acquired - hold->requested);
    }
    hold_add_duration(sim, site->holds, &site->counted.hold_total, now - hold->acquired);
}
