/* Cache lines: those that hold locks, and those that ops name.
 *
 * A write needs the line to itself. Writes queue, and each takes a transfer, which depends on the
 * distance. Whoever gets the line keeps it for a moment, `line_stay`, and so may get several
 * accesses in. Readers keep their copies until a write. Then they read again; those reads queue
 * too, `line_read` each, and the next write waits for them. This is all that makes locks collapse.
 * The queue is arithmetic, so spinners need no events. */
#pragma once

#include "base/random.h"
#include "sim/topology.h"

typedef struct {
    Ticks written_at;  /* when the last write in its queue ends */
    uint32_t cpu;      /* that made the last write; NO_CPU if there has been none */
    Ticks stays_until; /* until then, nobody can take the line from that CPU */
} Line;

/* A line whose readers are known one by one. */
typedef struct {
    Line line;
    uint64_t *copies;     /* a bit for each CPU that has read it since the last write */
    uint32_t last_reader; /* of those; NO_CPU if there is none */
    uint32_t user;        /* the CPU that last used it, in any way */
    Ticks next_read;      /* when it can start to serve another reader */
    Ticks read_until;     /* when the last reader has had its turn */
} DataLine;

/* The other cores that spin on a line, as one CPU sees them. */
typedef struct {
    double cores;
    Ticks farthest; /* the dearest transfer from one of them */
    Ticks tour;     /* how long the line takes to visit them all, as their swaps overlap */
} Spinners;

/* The line that a CPU fetched last. It may use that until then, whoever else has asked for it. */
typedef struct {
    const Line *line;
    Ticks until;
    bool may_write;
    Ticks stores_done_at; /* its plain stores are still on their way until then */
} Tenure;

typedef struct {
    Topology topology;
    Tenure *tenures; /* by CPU */
    size_t copy_words;
    Random random;
    Ticks now;
} Cache;

/* What one access to a DataLine comes to. */
typedef struct {
    bool has_missed;
    Ticks stall;
} Access;

/* Returns false if memory runs out. */
bool cache_init(Cache *cache, const Machine *machine, uint32_t cpus, Arena *arena);
/* Returns NULL if memory runs out. */
DataLine *cache_new_lines(const Cache *cache, size_t count, Arena *arena);

static inline Ticks cache_write_cost(const Cache *cache) {
    return cache->topology.machine->lock_cost / 2;
}

/* Gives the line, after `delay`, to a CPU that loses it at once since others are asking already. */
static inline void cache_pass_through(const Cache *cache, Line *line, uint32_t cpu, Ticks delay) {
    *line = (Line){.written_at = cache->now + delay, .cpu = cpu};
}

/* These two are for locks, and return how long from now the access takes. */
Ticks cache_write(Cache *cache, Line *line, uint32_t cpu, Spinners readers);
/* A spinner's read after the last write, behind those of `readers_ahead` other cores. */
Ticks cache_reread(const Cache *cache, const Line *line, uint32_t cpu, double readers_ahead);

/* A locked instruction, or a release, waits for the plain stores before it. */
Ticks cache_time_to_drain(const Cache *cache, uint32_t cpu);

/* Lets the CPU that has just queued a write keep the line for up to `most` after that. */
void cache_linger(Cache *cache, Line *line, uint32_t cpu, Ticks most);

/* Queues writes that change nothing, such as failed attempts. */
static inline void cache_occupy(Line *line, Ticks duration) {
    line->written_at += duration;
}

/* An atomic's stall leaves out `atomic_cost`, which it has on any line. */
Access cache_atomic(Cache *cache, DataLine *data, uint32_t cpu);
Access cache_store(Cache *cache, DataLine *data, uint32_t cpu);
Access cache_load(Cache *cache, DataLine *data, uint32_t cpu);
