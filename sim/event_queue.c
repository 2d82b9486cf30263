#include "sim/event_queue.h"

bool event_queue_init(EventQueue *queue, uint32_t cpus, Arena *arena) {
    *queue = (EventQueue){.cpu_bits = 1};
    while (event_queue_leaves(queue) < cpus)
        queue->cpu_bits++;
    size_t node_count = 2 * (size_t)event_queue_leaves(queue);
    queue->nodes = ARENA_NEW(arena, uint64_t, node_count);
    for (size_t node = 0; queue->nodes && node < node_count; node++)
        queue->nodes[node] = NO_EVENT;
    return queue->nodes != NULL;
}

void event_queue_reorder_ties(EventQueue *queue, uint64_t random_bits) {
    uint64_t *nodes = queue->nodes;
    size_t leaves = event_queue_leaves(queue);
    uint32_t flip = (uint32_t)(random_bits & (leaves - 1));
    queue->salt ^= flip;
    for (size_t leaf = leaves; leaf < 2 * leaves; leaf++)
        nodes[leaf] ^= nodes[leaf] == NO_EVENT ? 0 : flip;
    for (size_t node = leaves - 1; node > 0; node--) {
        uint64_t left = nodes[2 * node];
        uint64_t right = nodes[2 * node + 1];
        nodes[node] = left < right ? left : right;
    }
}
