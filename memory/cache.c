#include "memory/cache.h"

#include <string.h>

static Ticks occupancy_of(const Cache *cache, Ticks transfers) {
    return round_ticks((double)transfers * cache->topology.machine->transfer_occupancy);
}

bool cache_init(Cache *cache, const Machine *machine, uint32_t cpus, Arena *arena) {
    cache->stays = ARENA_NEW(arena, Stay, cpus);
    cache->copy_words = (cpus + 63) / 64;
    cache->write_cost = machine->lock_cost / 2;
    cache->line_stay = machine->line_stay;
    if (!cache->stays || !topology_init(&cache->topology, machine, cpus, arena))
        return false;
    for (size_t i = 0; i < DISTANCES; i++)
        cache->occupancies[i] = occupancy_of(cache, cache->topology.transfers[i]);
    return true;
}

Line *cache_new_lines(const Cache *cache, size_t count, Arena *arena) {
    Line *lines = ARENA_NEW(arena, Line, count);
    uint64_t *copies = ARENA_NEW(arena, uint64_t, count * cache->copy_words);
    for (size_t i = 0; lines && copies && i < count; i++) {
        lines[i] = UNUSED_LINE;
        lines[i].copies = copies + i * cache->copy_words;
    }
    return copies ? lines : NULL;
}

static Ticks later(Ticks a, Ticks b) {
    return a > b ? a : b;
}

static bool has_copy(const Line *line, uint32_t cpu) {
    return line->writer == cpu || (line->copies[cpu / 64] >> cpu % 64 & 1);
}

/* A line comes from whichever other CPU fetched it last. */
HOT_INLINE uint32_t source_for(const Line *line, uint32_t cpu) {
    return line->reader != NO_CPU && line->reader != cpu ? line->reader : line->writer;
}

static Ticks move_to_reader(const Cache *cache, Line *line, uint32_t cpu) {
    Ticks transfer = topology_transfer(&cache->topology, source_for(line, cpu), cpu);
    line->copies[cpu / 64] |= UINT64_C(1) << cpu % 64;
    line->reader = cpu;
    return transfer;
}

HOT_INLINE Ticks move_to_writer(const Cache *cache, Line *line, uint32_t cpu) {
    Ticks transfer = topology_transfer(&cache->topology, source_for(line, cpu), cpu);
    if (UNLIKELY(line->reader != NO_CPU))
        memset(line->copies, 0, cache->copy_words * sizeof *line->copies);
    line->reader = NO_CPU;
    line->writer = cpu;
    return transfer;
}

Ticks cache_fetch_shared(const Cache *cache, Line *line, uint32_t cpu, bool writes) {
    if (writes)
        return move_to_writer(cache, line, cpu);
    return has_copy(line, cpu) ? 0 : move_to_reader(cache, line, cpu);
}

/* Equal stays would lock threads into step. */
HOT_INLINE void begin_stay(Cache *cache, Line *line, uint32_t cpu, Ticks from, bool may_write) {
    Ticks length = cache->line_stay;
    if (length > 0) {
        length = round_ticks(2 * random_fraction(&cache->random) * (double)length);
        line->stayed_until = later(line->stayed_until, from + length);
    }
    Stay *stay = &cache->stays[cpu];
    *stay = (Stay){line, from + length, from, may_write, stay->stores_done_at};
}

/* A line that lies unused for as long as a transfer takes has gone to whoever asked for it. */
HOT_INLINE bool has_stay(const Cache *cache, const Line *line, uint32_t cpu, bool writes) {
    const Stay *stay = &cache->stays[cpu];
    return stay->line == line && cache->now < stay->until && (stay->may_write || !writes) &&
           cache->now - stay->paid_until < cache->topology.machine->line_transfer;
}

bool cache_is_staying(const Cache *cache, const Line *line, uint32_t cpu) {
    return has_stay(cache, line, cpu, true);
}

/* Those already in the queue have been given their times, so the delay falls on the next to join.
 * That gives the line the same throughput. */
static void use_stay(Cache *cache, Line *line, uint32_t cpu, Ticks cost) {
    Stay *stay = &cache->stays[cpu];
    Ticks end = later(cache->now, stay->paid_until) + cost;
    line->written_at += stay->may_write ? end - stay->paid_until : 0;
    stay->paid_until = end;
}

void cache_linger(Cache *cache, Line *line, uint32_t cpu, Ticks most) {
    Stay *stay = &cache->stays[cpu];
    Ticks length = round_ticks(random_fraction(&cache->random) * (double)most);
    if (stay->line != line || !stay->may_write || stay->until <= cache->now)
        *stay = (Stay){line, 0, line->written_at, true, stay->stores_done_at};
    stay->until = later(stay->until, stay->paid_until + length);
    line->stayed_until = later(line->stayed_until, stay->until);
}

static Ticks reading_time(const Cache *cache, double cores) {
    return cores > 0 ? round_ticks(cores * (double)cache->topology.machine->line_read) : 0;
}

/* Joins the queue of writes, and returns how long from now this one ends. */
HOT_INLINE Ticks queue_write(Cache *cache, Line *line, uint32_t cpu, Spinners readers, Ticks cost) {
    Ticks transfer = move_to_writer(cache, line, cpu);
    Ticks start = later(cache->now, line->read_until);
    if (cache->now >= line->written_at) { /* else this write queues before the spinners read */
        start = later(start, line->written_at + reading_time(cache, readers.cores));
        transfer = later(transfer, readers.farthest);
    }
    Ticks arrival = later(start + transfer, line->written_at + occupancy_of(cache, transfer));
    Ticks delay = arrival + cost - cache->now;
    delay = delay < LONGEST_DURATION ? delay : LONGEST_DURATION;
    line->written_at = cache->now + delay;
    begin_stay(cache, line, cpu, line->written_at, true);
    return delay;
}

/* The thread runs on past a store, until its buffer of them is full. Returns its stall. */
static Ticks buffer_store(Cache *cache, uint32_t cpu, Ticks delay) {
    Ticks *done_at = &cache->stays[cpu].stores_done_at;
    *done_at = later(*done_at, cache->now + delay);
    return later(delay - cache->topology.machine->store_slack, 0);
}

Ticks cache_write_among(Cache *cache, Line *line, uint32_t cpu, double readers, Ticks farthest) {
    Ticks cost = cache_write_cost(cache);
    Ticks least = cache_time_to_drain(cache, cpu) + cost;
    if (!has_stay(cache, line, cpu, true))
        return later(queue_write(cache, line, cpu, (Spinners){readers, .farthest = farthest}, cost),
                     least);
    use_stay(cache, line, cpu, cost);
    return least;
}

Ticks cache_write_behind(Cache *cache, Line *line, uint32_t cpu, Spinners readers) {
    Ticks delay = cache_write(cache, line, cpu, readers);
    line->stayed_until = later(line->stayed_until, cache->stays[cpu].until);
    return later(buffer_store(cache, cpu, delay), cache_write_cost(cache));
}

Ticks cache_reread(const Cache *cache, const Line *line, uint32_t cpu, double readers_ahead) {
    const Place *places = cache->topology.places;
    bool shares_core = line->writer != NO_CPU && places[line->writer].core == places[cpu].core;
    return later(line->written_at - cache->now, 0) +
           (shares_core ? 0 : reading_time(cache, readers_ahead)) +
           topology_transfer(&cache->topology, line->writer, cpu);
}

Ticks cache_take_turn(const Cache *cache, Line *line, uint32_t cpu, int transfers) {
    Ticks wait = later(line->written_at - cache->now, 0);
    Ticks transfer = move_to_writer(cache, line, cpu);
    line->written_at = cache->now + wait + transfers * transfer;
    return wait + (transfers - 1) * transfer;
}

Ticks cache_tour(const Cache *cache, Spinners writers) {
    return occupancy_of(cache, writers.transfers) +
           round_ticks(writers.cores * (double)cache_write_cost(cache));
}

static Access own(Cache *cache, Line *line, uint32_t cpu, Ticks cost) {
    if (has_stay(cache, line, cpu, true)) {
        use_stay(cache, line, cpu, cost);
        return (Access){0};
    }
    uint32_t source = source_for(line, cpu);
    if (source == cpu && line->reader == NO_CPU && cache->now < line->written_at)
        return (Access){0}; /* a store of its own has asked already */
    bool has_missed = source != cpu && source != NO_CPU;
    return (Access){has_missed, queue_write(cache, line, cpu, (Spinners){0}, cost) - cost};
}

/* The line stays where it is, and the atomics queue there. */
static Access do_far_atomic(Cache *cache, Line *line, uint32_t cpu) {
    const Machine *machine = cache->topology.machine;
    move_to_writer(cache, line, cpu);
    Ticks start = later(cache->now, later(line->written_at, line->read_until));
    line->written_at = start + machine->far_atomic;
    return (Access){true, later(line->written_at - cache->now - machine->atomic_cost, 0)};
}

/* A thread may take over a CPU whose last one is still waiting for the line. */
static Ticks time_to_arrive(const Cache *cache, const Line *line, uint32_t cpu) {
    const Stay *stay = &cache->stays[cpu];
    return stay->line == line ? later(stay->paid_until - cache->now, 0) : 0;
}

Access cache_atomic(Cache *cache, Line *line, uint32_t cpu) {
    Ticks least = later(time_to_arrive(cache, line, cpu), cache_time_to_drain(cache, cpu));
    const Machine *machine = cache->topology.machine;
    bool is_far = machine->far_atomic > 0 && line->writer != cpu && line->writer != NO_CPU;
    Access access =
        is_far ? do_far_atomic(cache, line, cpu) : own(cache, line, cpu, machine->atomic_cost);
    access.stall = later(access.stall, least);
    return access;
}

Access cache_store(Cache *cache, Line *line, uint32_t cpu) {
    Access access = own(cache, line, cpu, 0);
    access.stall = buffer_store(cache, cpu, later(access.stall, cache_time_to_drain(cache, cpu)));
    return access;
}

Access cache_load(Cache *cache, Line *line, uint32_t cpu) {
    if (has_stay(cache, line, cpu, false)) {
        Ticks wait = cache->stays[cpu].may_write ? 0 : time_to_arrive(cache, line, cpu);
        use_stay(cache, line, cpu, 0);
        return (Access){.stall = wait};
    }
    if (line->writer == NO_CPU || has_copy(line, cpu))
        return (Access){0};
    Ticks after_others =
        line->reader == NO_CPU ? 0 : line->read_until + cache->topology.machine->line_read;
    Ticks start = later(cache->now, line->written_at);
    line->read_until = later(start + move_to_reader(cache, line, cpu), after_others);
    begin_stay(cache, line, cpu, line->read_until, false);
    return (Access){true, line->read_until - cache->now};
}
