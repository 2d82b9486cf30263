#include "cpu/fairness.h"

#include <math.h>
#include <string.h>

static size_t threads_with_kernel(const Simulation *sim) {
    return (size_t)sim->thread_count + sim->cpu_count;
}

static bool is_affordable(const Simulation *sim) {
    return sim->run->lock_count * threads_with_kernel(sim) <= MAX_FAIRNESS_COUNTERS;
}

/* Beyond the limit, all locks count into one row that is never read. */
static size_t counter_count(const Simulation *sim) {
    return (is_affordable(sim) ? sim->run->lock_count : 1) * threads_with_kernel(sim);
}

bool fairness_init(Simulation *sim) {
    sim->acquisitions_by_thread = ARENA_NEW(&sim->arena, uint64_t, counter_count(sim));
    if (!sim->acquisitions_by_thread)
        return false;
    for (Site *site = sim->sites; site < sim->sites + sim->site_count; site++) {
        size_t row = site->row && is_affordable(sim) ? (size_t)(site->row - sim->run->locks) : 0;
        site->by_thread = sim->acquisitions_by_thread + row * threads_with_kernel(sim);
    }
    return true;
}

void fairness_reset(Simulation *sim) {
    memset(sim->acquisitions_by_thread, 0, counter_count(sim) * sizeof(uint64_t));
}

/* Marks a count whose thread wants the lock as the run ends: it may never have had it. */
#define STILL_WAITING (UINT64_C(1) << 63)

static Spread spread_of(const uint64_t *counts, size_t threads) {
    Spread spread = {.fewest = INFINITY};
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < threads; i++) {
        if (counts[i] == 0)
            continue;
        double count = (double)(counts[i] & ~STILL_WAITING);
        spread.threads++;
        spread.fewest = fmin(spread.fewest, count);
        spread.most = fmax(spread.most, count);
        sum += count;
        squares += count * count;
    }
    spread.fewest = fmin(spread.fewest, spread.most);
    spread.jain_index = squares > 0 ? sum * sum / (spread.threads * squares) : 1;
    return spread;
}

void fairness_collect(Simulation *sim) {
    size_t threads = threads_with_kernel(sim);
    for (const Thread *thread = sim->threads; thread < sim->threads + threads; thread++)
        if (thread->stage == STAGE_ACQUIRING)
            thread->holds_end[-1].site->by_thread[thread->number] |= STILL_WAITING;
    for (size_t i = 0; i < sim->run->lock_count; i++)
        sim->run->locks[i].spread =
            is_affordable(sim) ? spread_of(sim->acquisitions_by_thread + i * threads, threads)
                               : (Spread){NAN, NAN, NAN, NAN};
}
