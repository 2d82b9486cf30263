#include "cpu/starvation.h"

#include "cpu/holds.h"

/* A shorter wait than this share of the run cannot be told from one that is about to end. */
static const double STARVING_SHARE = 0.1;

/* NULL unless the thread has found a lock taken, and does not have it yet. */
static const Hold *open_wait_of(const Thread *thread) {
    if (thread->stage != STAGE_ACQUIRING)
        return NULL;
    const Hold *hold = thread->holds_end - 1;
    return hold->site->row && thread->contender.has_contended ? hold : NULL;
}

static Ticks measured_part(const Simulation *sim, const Hold *hold) {
    Ticks began = sim->measurement.began;
    return sim->now - (hold->requested > began ? hold->requested : began);
}

static bool is_starving(const Simulation *sim, const Hold *hold) {
    double waited = (double)measured_part(sim, hold);
    return waited > STARVING_SHARE * (double)(sim->now - sim->measurement.began) &&
           waited > hold->site->row->waits.max;
}

void starvation_count_open_waits(Simulation *sim) {
    bool *starves = ARENA_NEW(&sim->arena, bool, sim->run->lock_count);
    if (!starves) {
        simulation_run_out_of_memory(sim);
        return;
    }
    const Thread *end = sim->threads + sim->thread_count + sim->cpu_count;
    for (const Thread *thread = sim->threads; thread < end; thread++) {
        const Hold *hold = open_wait_of(thread);
        if (hold && is_starving(sim, hold))
            starves[hold->site->row - sim->run->locks] = true;
    }
    for (const Thread *thread = sim->threads; thread < end; thread++) {
        const Hold *hold = open_wait_of(thread);
        if (!hold || !starves[hold->site->row - sim->run->locks] || hold->requested == sim->now)
            continue;
        Site *site = hold->site;
        site->counted.contentions++;
        site->row->suspensions += hold->was_suspended;
        hold_add_duration(sim, site->waits, &site->counted.wait_total, measured_part(sim, hold));
    }
}
