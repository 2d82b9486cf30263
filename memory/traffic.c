#include "memory/traffic.h"

#include <math.h>

/* A cache is not quite LRU, so misses set in over this range of its size. */
static const double FIRST_MISSES = 0.8, ALL_MISSES = 1.25;

/* Work does more than wait for the memory, however much of that it is spared. */
static const double LEAST_STRETCH = 0.3;

typedef struct {
    double bytes;
    double clusters, cpus; /* in use */
} Caches;

static double users_of_cache(ReuseKind kind, double sharers, Caches caches) {
    double all = fmax(sharers / caches.clusters, 1);
    return kind == REUSE_SHARED  ? 1
           : kind == REUSE_LATER ? all
                                 : fmin(all, caches.cpus / caches.clusters);
}

static double missing_rate(const Flow *flow, const Reuse *reuses, double sharers, Caches caches) {
    double rate = flow->rate;
    const Reuse *end = reuses + flow->first_reuse + flow->reuse_count;
    for (const Reuse *reuse = end - flow->reuse_count; caches.bytes > 0 && reuse < end; reuse++) {
        double fullness =
            reuse->bytes * users_of_cache(reuse->kind, sharers, caches) / caches.bytes;
        rate +=
            reuse->rate * fmin(fmax((fullness - FIRST_MISSES) / (ALL_MISSES - FIRST_MISSES), 0), 1);
    }
    return rate;
}

/* A machine that does not say how large its cache is behaves as the host did. */
Demand demand_of(const Flow *flow, const Reuse *reuses, uint32_t sharers, DemandSetting setting) {
    const Machine *machine = setting.topology->machine;
    Caches host = {setting.host_cache > 0 ? setting.host_cache : machine->cache_size, 1, 1};
    Caches one = {machine->cache_size > 0 ? machine->cache_size : host.bytes, 1, 1};
    Caches all = {machine->cache_size, setting.topology->cluster_count, setting.cpus};
    double on_host = missing_rate(flow, reuses, flow->sharers, host);
    double on_one = missing_rate(flow, reuses, flow->sharers, one);
    double here = all.bytes > 0 ? missing_rate(flow, reuses, sharers, all) : on_host;
    double steps_for_byte =
        machine->core_bandwidth > 0 ? 1e9 / machine->core_bandwidth / machine->step_ns : 0;
    double stretch = fmax(1 + (here - on_host) * steps_for_byte, LEAST_STRETCH);
    double fetched = setting.scale * here / TICKS_PER_STEP;
    return (Demand){fetched, fetched * flow->written_back, stretch,
                    fmax(here - on_one, 0) * steps_for_byte / stretch};
}

double domain_bandwidth(const Machine *machine) {
    return machine->memory_bandwidth / (double)machine->memory_domains / 1e9 * machine->step_ns /
           TICKS_PER_STEP;
}

/* Like CPUs get n u / cbrt(1 + (n^3 - 1) u^3) of the bandwidth, which is the shape of published
 * curves. The delay of each byte is then whatever brings their sum down to that. */
double domain_delay(const double *pulls, size_t count) {
    double load = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        load += pulls[i];
        squares += pulls[i] * pulls[i];
    }
    if (load == 0)
        return 0;
    double usual = squares / load;
    double served = fmin(load / cbrt(1 + cube(load) - cube(usual)), 1);
    double delay = fmax((load / served - 1) / usual, 0); /* too little, unless they are alike */
    for (int round = 0; round < 20; round++) {
        double excess = -served;
        double slope = 0;
        for (size_t i = 0; i < count; i++) {
            double own = pulls[i] / (1 + pulls[i] * delay);
            excess += own;
            slope += own * own;
        }
        if (excess < 1e-4 * served)
            break;
        delay += excess / slope;
    }
    return delay;
}
