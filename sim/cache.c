#include "sim/cache.h"

#include <string.h>

bool cache_init(Cache *cache, const Machine *machine, uint32_t cpus, Arena *arena) {
    cache->tenures = ARENA_NEW(arena, Tenure, cpus);
    cache->copy_words = (cpus + 63) / 64;
    return cache->tenures && topology_init(&cache->topology, machine, cpus, arena);
}

DataLine *cache_new_lines(const Cache *cache, size_t count, Arena *arena) {
    DataLine *lines = ARENA_NEW(arena, DataLine, count);
    uint64_t *copies = ARENA_NEW(arena, uint64_t, count * cache->copy_words);
    for (size_t i = 0; lines && copies && i < count; i++)
        lines[i] = (DataLine){
            {.cpu = NO_CPU}, copies + i * cache->copy_words, .last_reader = NO_CPU, .user = NO_CPU};
    return copies ? lines : NULL;
}

static Ticks later(Ticks a, Ticks b) {
    return a > b ? a : b;
}

static Ticks reading_time(const Cache *cache, double cores) {
    return cores > 0 ? round_ticks(cores * (double)cache->topology.machine->line_read) : 0;
}

/* Returns when it ends. Equal stays would lock threads into step. */
static Ticks begin_tenure(Cache *cache, const Line *line, uint32_t cpu, Ticks from,
                          bool may_write) {
    Ticks stay = cache->topology.machine->line_stay;
    if (stay > 0)
        stay = round_ticks(2 * random_fraction(&cache->random) * (double)stay);
    Tenure *tenure = &cache->tenures[cpu];
    *tenure = (Tenure){line, from + stay, may_write, tenure->stores_done_at};
    return tenure->until;
}

static bool has_tenure(const Cache *cache, const Line *line, uint32_t cpu, bool writes) {
    const Tenure *tenure = &cache->tenures[cpu];
    return tenure->line == line && cache->now < tenure->until && (tenure->may_write || !writes);
}

/* Joins the queue of writes, and returns how long from now this one ends. */
static Ticks take_line(Cache *cache, Line *line, uint32_t cpu, Spinners readers, Ticks cost) {
    Ticks start = line->written_at;
    Ticks transfer = topology_transfer(&cache->topology, line->cpu, cpu);
    if (cache->now >= line->written_at) { /* else this write queues before the spinners read */
        start = later(cache->now, start + reading_time(cache, readers.cores));
        transfer = later(transfer, readers.farthest);
    }
    start = line->cpu == cpu ? start : later(start, line->stays_until);
    Ticks delay = start - cache->now + transfer + cost;
    delay = delay < LONGEST_DURATION ? delay : LONGEST_DURATION;
    Ticks written_at = cache->now + delay;
    *line = (Line){written_at, cpu, begin_tenure(cache, line, cpu, written_at, true)};
    return delay;
}

Ticks cache_time_to_drain(const Cache *cache, uint32_t cpu) {
    return later(cache->tenures[cpu].stores_done_at - cache->now, 0);
}

Ticks cache_write(Cache *cache, Line *line, uint32_t cpu, Spinners readers) {
    Ticks cost = cache_write_cost(cache);
    Ticks least = cache_time_to_drain(cache, cpu) + cost;
    if (!has_tenure(cache, line, cpu, true))
        return later(take_line(cache, line, cpu, readers, cost), least);
    line->written_at = later(line->written_at, cache->now + cost);
    return least;
}

void cache_linger(Cache *cache, Line *line, uint32_t cpu, Ticks most) {
    Ticks until = line->written_at + round_ticks(random_fraction(&cache->random) * (double)most);
    line->stays_until = later(line->stays_until, until);
    cache->tenures[cpu].until = later(cache->tenures[cpu].until, until);
}

Ticks cache_reread(const Cache *cache, const Line *line, uint32_t cpu, double readers_ahead) {
    const Place *places = cache->topology.places;
    bool shares_core = line->cpu != NO_CPU && places[line->cpu].core == places[cpu].core;
    return later(line->written_at - cache->now, 0) +
           (shares_core ? 0 : reading_time(cache, readers_ahead)) +
           topology_transfer(&cache->topology, line->cpu, cpu);
}

/* The write must wait for the readers, and take the line from one that is not itself. */
static void cancel_copies(const Cache *cache, DataLine *data, uint32_t cpu) {
    data->line.written_at = later(data->line.written_at, data->read_until);
    data->line.cpu = data->last_reader == cpu ? data->line.cpu : data->last_reader;
    data->last_reader = NO_CPU;
    memset(data->copies, 0, cache->copy_words * sizeof *data->copies);
}

static Access own(Cache *cache, DataLine *data, uint32_t cpu, Ticks cost) {
    Line *line = &data->line;
    if (has_tenure(cache, line, cpu, true))
        return (Access){0};
    if (data->last_reader != NO_CPU)
        cancel_copies(cache, data, cpu);
    if (line->cpu == cpu && cache->now < line->written_at)
        return (Access){0}; /* a store of its own has asked already */
    bool has_missed = line->cpu != cpu && line->cpu != NO_CPU;
    return (Access){has_missed, take_line(cache, line, cpu, (Spinners){0}, cost) - cost};
}

/* The line stays where it is, and the atomics queue there. */
static Access do_far_atomic(Cache *cache, DataLine *data, uint32_t cpu) {
    const Machine *machine = cache->topology.machine;
    cancel_copies(cache, data, cpu);
    Ticks delay = later(data->line.written_at - cache->now, 0) + machine->far_atomic;
    cache_pass_through(cache, &data->line, cpu, delay);
    return (Access){true, later(delay - machine->atomic_cost, 0)};
}

Access cache_atomic(Cache *cache, DataLine *data, uint32_t cpu) {
    const Machine *machine = cache->topology.machine;
    bool is_far = machine->far_atomic > 0 && data->line.cpu != cpu && data->line.cpu != NO_CPU;
    Access access =
        is_far ? do_far_atomic(cache, data, cpu) : own(cache, data, cpu, machine->atomic_cost);
    access.stall = later(access.stall, cache_time_to_drain(cache, cpu));
    return access;
}

/* The thread runs on past a store, until its buffer of them is full. */
Access cache_store(Cache *cache, DataLine *data, uint32_t cpu) {
    Access access = own(cache, data, cpu, 0);
    Ticks *done_at = &cache->tenures[cpu].stores_done_at;
    *done_at = later(*done_at, cache->now + access.stall);
    access.stall = later(access.stall - cache->topology.machine->store_slack, 0);
    return access;
}

Access cache_load(Cache *cache, DataLine *data, uint32_t cpu) {
    const Line *line = &data->line;
    uint64_t own_bit = UINT64_C(1) << cpu % 64;
    if (line->cpu == cpu || line->cpu == NO_CPU || (data->copies[cpu / 64] & own_bit) ||
        has_tenure(cache, line, cpu, false))
        return (Access){0};
    Ticks start = later(later(cache->now, line->stays_until), data->next_read);
    Ticks arrival = start + topology_transfer(&cache->topology, line->cpu, cpu);
    data->copies[cpu / 64] |= own_bit;
    data->last_reader = cpu;
    data->next_read = start + cache->topology.machine->line_read;
    data->read_until = later(data->read_until, arrival);
    begin_tenure(cache, line, cpu, arrival, false);
    return (Access){true, arrival - cache->now};
}
