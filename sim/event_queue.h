/* Each CPU's next event, in a winner tree: a leaf per CPU, and the earlier child in each node
 * above. Any CPU can be rescheduled in place, and an update has no data-dependent branch.
 *
 * A key is the time above the CPU's number. The number is XORed with a salt, which the simulation
 * keeps changing, so that either of two CPUs is equally likely to win a tie. */
#pragma once

#include "sim/memory.h"
#include "sim/ticks.h"

#define NO_EVENT UINT64_MAX

typedef struct {
    uint64_t *nodes; /* the root is nodes[1]; the leaves start at leaf_count */
    uint32_t leaf_count;
    uint32_t cpu_bits;
    uint32_t salt;
} EventQueue;

bool event_queue_init(EventQueue *queue, uint32_t cpus, Arena *arena);
void event_queue_reorder_ties(EventQueue *queue, uint64_t random_bits);

HOT_INLINE void event_queue_store(EventQueue *queue, uint32_t cpu, uint64_t key) {
    uint64_t *nodes = queue->nodes;
    size_t node = queue->leaf_count + cpu;
    do {
        uint64_t rival = nodes[node ^ 1];
        nodes[node] = key;
        key = rival < key ? rival : key;
        node /= 2;
    } while (node > 1);
    nodes[1] = key;
}

HOT_INLINE void event_queue_set(EventQueue *queue, uint32_t cpu, Ticks time) {
    event_queue_store(queue, cpu, (uint64_t)time << queue->cpu_bits | (cpu ^ queue->salt));
}

HOT_INLINE void event_queue_clear(EventQueue *queue, uint32_t cpu) {
    event_queue_store(queue, cpu, NO_EVENT);
}

static inline bool event_queue_is_empty(const EventQueue *queue) {
    return queue->nodes[1] == NO_EVENT;
}

/* Lies beyond the horizon if the queue is empty. */
HOT_INLINE Ticks event_queue_first_time(const EventQueue *queue) {
    return (Ticks)(queue->nodes[1] >> queue->cpu_bits);
}

HOT_INLINE uint32_t event_queue_first_cpu(const EventQueue *queue) {
    return ((uint32_t)queue->nodes[1] ^ queue->salt) & (queue->leaf_count - 1);
}

static inline Ticks event_queue_time_of(const EventQueue *queue, uint32_t cpu) {
    uint64_t key = queue->nodes[queue->leaf_count + cpu];
    return key == NO_EVENT ? NEVER : (Ticks)(key >> queue->cpu_bits);
}

/* The latest time from which the longest duration still fits a key. */
static inline Ticks event_queue_horizon(const EventQueue *queue) {
    return (Ticks)1 << (63 - queue->cpu_bits);
}
