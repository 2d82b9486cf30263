#include "sim/timers.h"

#include <stdlib.h>
#include <string.h>

static bool fires_before(const Timer *a, const Timer *b) {
    return a->due != b->due ? a->due < b->due : a->serial < b->serial;
}

static bool add_to_heap(Timers *timers, Timer timer) {
    if (!ARRAY_PUSH(timers->heap, timer))
        return false;
    Timer *heap = timers->heap.items;
    size_t hole = timers->heap.count - 1;
    for (; hole > 0 && fires_before(&timer, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = timer;
    return true;
}

static Timer take_from_heap(Timers *timers) {
    Timer *heap = timers->heap.items;
    size_t count = --timers->heap.count;
    Timer first = heap[0];
    Timer last = heap[count];
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < count && fires_before(&heap[child + 1], &heap[child]))
            child++;
        if (fires_before(&last, &heap[child]))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return first;
}

bool timers_add(Timers *timers, Ticks due, uint32_t kind, uint32_t subject) {
    Timer timer = {due, timers->next_serial++, kind, subject};
    size_t waiting = timers->queue.count - timers->head;
    if (waiting > 0 && due < timers->queue.items[timers->queue.count - 1].due)
        return add_to_heap(timers, timer);
    if (timers->head > 64 + 2 * waiting) {
        memcpy(timers->queue.items, timers->queue.items + timers->head, waiting * sizeof timer);
        timers->queue.count = waiting;
        timers->head = 0;
    }
    return ARRAY_PUSH(timers->queue, timer);
}

Timer timers_take_first(Timers *timers) {
    bool is_queued = timers->head < timers->queue.count &&
                     (timers->heap.count == 0 ||
                      fires_before(&timers->queue.items[timers->head], timers->heap.items));
    return is_queued ? timers->queue.items[timers->head++] : take_from_heap(timers);
}

void timers_free(Timers *timers) {
    free(timers->queue.items);
    free(timers->heap.items);
    *timers = (Timers){0};
}
