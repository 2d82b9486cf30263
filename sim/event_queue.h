/* Each CPU's next event, in a winner tree: a leaf per CPU, and the earlier child in each node
 * above. Any CPU can be rescheduled in place, and an update has no data-dependent branch.
 *
 * A key is the time above the CPU's number. The number is XORed with a salt, which the simulation
 * keeps changing, so that either of two CPUs is equally likely to win a tie. */
#pragma once

#include "base/memory.h"
#include "sim/ticks.h"

#define NO_EVENT UINT64_MAX

typedef struct {
    uint64_t *nodes; /* the root is nodes[1]; the second half are leaves */
    uint32_t cpu_bits;
    uint32_t salt;
} EventQueue;

bool event_queue_init(EventQueue *queue, uint32_t cpus, Arena *arena);
void event_queue_reorder_ties(EventQueue *queue, uint64_t random_bits);

HOT_INLINE uint32_t event_queue_leaves(const EventQueue *queue) {
    return UINT32_C(1) << queue->cpu_bits;
}

/* Returns the earliest key. */
HOT_INLINE uint64_t event_queue_store(EventQueue *queue, uint32_t cpu, uint64_t key) {
    uint64_t *nodes = queue->nodes;
    size_t node = (size_t)event_queue_leaves(queue) + cpu;
#pragma GCC unroll 12
    for (uint32_t level = queue->cpu_bits; level > 0; level--) {
        nodes[node] = key;
        node ^= 1;
        key = nodes[node] < key ? nodes[node] : key;
        node /= 2;
    }
    return nodes[1] = key;
}

/* A quicker store, for a CPU that has no event. `first` is the earliest key once it is in. */
HOT_INLINE void event_queue_insert(EventQueue *queue, uint32_t cpu, uint64_t key, uint64_t first) {
    uint64_t *nodes = queue->nodes;
    size_t node = (size_t)event_queue_leaves(queue) + cpu;
    nodes[node] = key;
#pragma GCC unroll 12
    for (uint32_t level = queue->cpu_bits; level > 1; level--) {
        node /= 2;
        nodes[node] = key = nodes[node] < key ? nodes[node] : key;
    }
    nodes[1] = first;
}

HOT_INLINE uint64_t event_queue_postpone(const EventQueue *queue, uint64_t key, Ticks duration) {
    return key + ((uint64_t)duration << queue->cpu_bits);
}

HOT_INLINE uint64_t event_queue_key(const EventQueue *queue, uint32_t cpu, Ticks time) {
    return (uint64_t)time << queue->cpu_bits | (cpu ^ queue->salt);
}

HOT_INLINE void event_queue_set(EventQueue *queue, uint32_t cpu, Ticks time) {
    event_queue_store(queue, cpu, event_queue_key(queue, cpu, time));
}

HOT_INLINE void event_queue_clear(EventQueue *queue, uint32_t cpu) {
    if (queue->nodes[event_queue_leaves(queue) + cpu] != NO_EVENT)
        event_queue_store(queue, cpu, NO_EVENT);
}

static inline bool event_queue_is_empty(const EventQueue *queue) {
    return queue->nodes[1] == NO_EVENT;
}

HOT_INLINE uint64_t event_queue_first(const EventQueue *queue) {
    return queue->nodes[1];
}

/* For NO_EVENT, this gives a time beyond the horizon. */
HOT_INLINE Ticks event_queue_time_in(const EventQueue *queue, uint64_t key) {
    return (Ticks)(key >> queue->cpu_bits);
}

HOT_INLINE uint32_t event_queue_leaf_of(const EventQueue *queue, uint64_t key) {
    return ((uint32_t)key ^ queue->salt) & (event_queue_leaves(queue) - 1);
}

static inline Ticks event_queue_time_of(const EventQueue *queue, uint32_t cpu) {
    uint64_t key = queue->nodes[event_queue_leaves(queue) + cpu];
    return key == NO_EVENT ? NEVER : (Ticks)(key >> queue->cpu_bits);
}

/* The latest time from which the longest duration still fits a key. */
static inline Ticks event_queue_horizon(const EventQueue *queue) {
    return (Ticks)1 << (63 - queue->cpu_bits);
}
