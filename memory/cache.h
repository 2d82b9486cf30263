/* The one model of a cache line: a lock's word, the data that it guards, or a line that ops name.
 *
 * A write needs the line to itself. Its latency is a transfer, which depends on the distance.
 * Writes queue, each occupying the line for `transfer_occupancy` of its transfer. Whoever gets the
 * line may use it again for a moment, `line_stay`, and holds up the queue only as far as it does.
 * Readers keep their copies until a write. Then they read again, `line_read` apart, and the next
 * write waits for them. This is all that makes locks collapse. The queue is arithmetic, so waiting
 * needs no events. */
#pragma once

#include "base/random.h"
#include "sim/topology.h"

typedef struct {
    Ticks written_at;   /* when the last write in its queue ends */
    Ticks read_until;   /* when its last reader has its copy */
    Ticks stayed_until; /* when the last stay ends in which a CPU could use it again */
    /* A bit for each CPU that has read it since that write. NULL for a lock's word, whose readers
     * are only counted, as Spinners. */
    uint64_t *copies;
    uint32_t writer, reader; /* the last of each, or NO_CPU. A write forgets the reader */
    uint32_t user;           /* the last of either, for the results */
} Line;

#define UNUSED_LINE ((Line){.writer = NO_CPU, .reader = NO_CPU, .user = NO_CPU})

/* The other cores that spin on a line, as one CPU sees them. */
typedef struct {
    double cores;
    Ticks farthest;  /* the dearest transfer from one of them */
    Ticks transfers; /* the sum of those that take the line round them all */
} Spinners;

/* A CPU's use of the line that it fetched last, whoever else has asked for that since. */
typedef struct {
    const Line *line;
    Ticks until;
    Ticks paid_until; /* the line's queue has been held up for the part before this */
    bool may_write;
    Ticks stores_done_at; /* its plain stores are still on their way until then */
} Stay;

typedef struct {
    Topology topology;
    Stay *stays; /* by CPU */
    size_t copy_words;
    Ticks write_cost, line_stay, occupancies[DISTANCES]; /* from the machine, at hand */
    Random random;
    Ticks now;
} Cache;

typedef struct {
    bool has_missed;
    Ticks stall;
} Access;

/* Returns false if memory runs out. */
bool cache_init(Cache *cache, const Machine *machine, uint32_t cpus, Arena *arena);
/* Lines that know their readers. Returns NULL if memory runs out. */
Line *cache_new_lines(const Cache *cache, size_t count, Arena *arena);

/* Ops. An atomic's stall leaves out `atomic_cost`, which it has on any line. */
Access cache_atomic(Cache *cache, Line *line, uint32_t cpu);
Access cache_store(Cache *cache, Line *line, uint32_t cpu);
Access cache_load(Cache *cache, Line *line, uint32_t cpu);

/* For a line that a lock keeps others from, so that it has no queue. Returns the transfer's time.
 */
Ticks cache_fetch_shared(const Cache *cache, Line *line, uint32_t cpu, bool writes);

HOT_INLINE Ticks cache_fetch(const Cache *cache, Line *line, uint32_t cpu, bool writes) {
    if (UNLIKELY(!writes || line->reader != NO_CPU))
        return cache_fetch_shared(cache, line, cpu, writes);
    Ticks transfer = topology_transfer(&cache->topology, line->writer, cpu);
    line->writer = cpu;
    return transfer;
}

/* The rest is for locks' words. Those that return a time say how long from now the CPU waits. */

static inline Ticks cache_write_cost(const Cache *cache) {
    return cache->write_cost;
}

Ticks cache_write_among(Cache *cache, Line *line, uint32_t cpu, double readers, Ticks farthest);

/* The commonest case, worked out here: nobody spins on the line, or lingers over it. */
HOT_INLINE Ticks cache_write(Cache *cache, Line *line, uint32_t cpu, Spinners readers) {
    Stay *stay = &cache->stays[cpu];
    Ticks now = cache->now;
    if (readers.cores > 0 ||
        UNLIKELY(cache->line_stay > 0 || now < stay->until || now < stay->stores_done_at ||
                 line->written_at - now > LONGEST_DURATION))
        return cache_write_among(cache, line, cpu, readers.cores, readers.farthest);
    size_t distance = topology_distance(&cache->topology, line->writer, cpu);
    Ticks arrival = now + cache->topology.transfers[distance];
    Ticks its_turn = line->written_at + cache->occupancies[distance];
    line->written_at = (arrival > its_turn ? arrival : its_turn) + cache->write_cost;
    line->writer = cpu;
    *stay = (Stay){line, line->written_at, line->written_at, true, stay->stores_done_at};
    return line->written_at - now;
}

/* The same by a plain store, which the thread runs on past. */
Ticks cache_write_behind(Cache *cache, Line *line, uint32_t cpu, Spinners readers);
/* A spinner's read after the last write, behind those of `readers_ahead` other cores. */
Ticks cache_reread(const Cache *cache, const Line *line, uint32_t cpu, double readers_ahead);

/* Queues a turn that occupies the line for that many transfers. The last is left to the caller. */
Ticks cache_take_turn(const Cache *cache, Line *line, uint32_t cpu, int transfers);

/* How long the line is occupied if each of them writes it once. */
Ticks cache_tour(const Cache *cache, Spinners writers);

/* Gives the line to a CPU after `delay`, for a wait that the caller has worked out. */
static inline void cache_hand_to(const Cache *cache, Line *line, uint32_t cpu, Ticks delay) {
    line->written_at = cache->now + delay;
    line->writer = cpu;
}

/* Lets the CPU that has just queued a write stay for up to `most` after that. */
void cache_linger(Cache *cache, Line *line, uint32_t cpu, Ticks most);
bool cache_is_staying(const Cache *cache, const Line *line, uint32_t cpu);

/* Queues writes that change nothing, such as failed attempts. */
static inline void cache_occupy(Line *line, Ticks duration) {
    line->written_at += duration;
}

/* A locked instruction, or a release, waits for the plain stores before it. */
HOT_INLINE Ticks cache_time_to_drain(const Cache *cache, uint32_t cpu) {
    Ticks left = cache->stays[cpu].stores_done_at - cache->now;
    return left > 0 ? left : 0;
}
