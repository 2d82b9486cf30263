#include "sim/cache.h"

static Ticks later(Ticks a, Ticks b) {
    return a > b ? a : b;
}

static Ticks reading_time(const Cache *cache, double cores) {
    return round_ticks(cores * (double)cache->topology.machine->line_read);
}

Ticks cache_write(Cache *cache, Line *line, uint32_t cpu, Spinners readers) {
    Ticks cost = cache_write_cost(cache);
    if (line->cpu == cpu && cache->now + cost < line->stays_until) {
        line->written_at = cache->now + cost;
        return cost;
    }
    Ticks start = line->written_at;
    Ticks transfer = topology_transfer(&cache->topology, line->cpu, cpu);
    if (cache->now >= line->written_at) { /* else this write queues before the spinners read */
        start = later(cache->now, start + reading_time(cache, readers.cores));
        transfer = later(transfer, readers.farthest);
    }
    Ticks delay = round_ticks((double)(start - cache->now) + (double)(transfer + cost));
    double stay = 2 * random_fraction(&cache->random) * (double)cache->topology.machine->line_stay;
    *line = (Line){cache->now + delay, cpu, cache->now + delay + round_ticks(stay)};
    return delay;
}

Ticks cache_reread(const Cache *cache, const Line *line, uint32_t cpu, double readers_ahead) {
    const Place *places = cache->topology.places;
    bool shares_core = line->cpu != NO_CPU && places[line->cpu].core == places[cpu].core;
    return later(line->written_at - cache->now, 0) +
           (shares_core ? 0 : reading_time(cache, readers_ahead)) +
           topology_transfer(&cache->topology, line->cpu, cpu);
}
