/* The cache line that holds a lock.
 *
 * A write needs the line to itself. Writes queue, and each takes a transfer, which depends on the
 * distance, and half of `lock_cost`. After a write, every core that spins on the line reads it
 * again. Those reads queue too, `line_read` each, and the next write waits for them. This is all
 * that makes locks collapse. The queue is arithmetic, so spinners need no events. */
#pragma once

#include "base/random.h"
#include "sim/topology.h"

typedef struct {
    Ticks written_at;  /* when the last write in its queue ends */
    uint32_t cpu;      /* that made the last write; NO_CPU if there has been none */
    Ticks stays_until; /* until then, that CPU can write again before any spinner's read arrives */
} Line;

/* The other cores that spin on a line, as one CPU sees them. */
typedef struct {
    double cores;
    Ticks farthest; /* the dearest transfer from one of them */
    Ticks tour;     /* how long the line takes to visit them all, as their swaps overlap */
} Spinners;

typedef struct {
    Topology topology;
    Random random;
    Ticks now;
} Cache;

static inline Ticks cache_write_cost(const Cache *cache) {
    return cache->topology.machine->lock_cost / 2;
}

/* Gives the line, after `delay`, to a CPU that loses it at once since others are asking already. */
static inline void cache_pass_through(const Cache *cache, Line *line, uint32_t cpu, Ticks delay) {
    *line = (Line){.written_at = cache->now + delay, .cpu = cpu};
}

/* These return how long from now the access takes. */
Ticks cache_write(Cache *cache, Line *line, uint32_t cpu, Spinners readers);

/* A spinner's read after the last write, behind those of `readers_ahead` other cores. */
Ticks cache_reread(const Cache *cache, const Line *line, uint32_t cpu, double readers_ahead);

/* Queues writes that change nothing, such as failed attempts. */
static inline void cache_occupy(Line *line, Ticks duration) {
    line->written_at += duration;
}
