#include "capture/history/flows.h"

#include <math.h>

/* In bytes a nanosecond. A hundred threads with the first would hardly load a server's memory. */
static const double LEAST_TRAFFIC = 0.05, LEAST_SHARE = 0.005;

void traffic_add(TrafficSum *sum, ReuseKind kind, double size, double bytes, double written) {
    if (size < SMALLEST_REUSE_BYTES)
        return;
    double place = round(2 * log2(size / SMALLEST_REUSE_BYTES));
    *(place < REUSE_SIZES ? &sum->fetched[kind][(size_t)place] : &sum->never_reused) += bytes;
    sum->all += bytes;
    sum->written += written;
}

uint32_t history_add_flow(History *history, const TrafficSum *sum, const char *where,
                          uint32_t sharers) {
    if (!(sum->ns > 0) || sum->all < LEAST_TRAFFIC * sum->ns)
        return 0;
    Flow flow = {where, sum->never_reused / sum->ns, fmin(sum->written / sum->all, 1), sharers,
                 .first_reuse = (uint32_t)history->reuses.count};
    for (ReuseKind kind = 0; kind < REUSE_KIND_COUNT; kind++) {
        double bytes = 0; /* a few are put with the next larger size */
        for (size_t place = 0; place < REUSE_SIZES; place++) {
            if ((bytes += sum->fetched[kind][place]) < LEAST_SHARE * sum->all)
                continue;
            PUSH_OR_FAIL(history, history->reuses,
                         (Reuse){kind, (float)(SMALLEST_REUSE_BYTES * exp2((double)place / 2)),
                                 (float)(bytes / sum->ns)});
            flow.reuse_count++;
            bytes = 0;
        }
    }
    PUSH_OR_FAIL(history, history->flows, flow);
    return history->has_failed ? 0 : (uint32_t)history->flows.count;
}

/* On one CPU, like threads may start and end in turn although they were started together. */
const uint32_t *count_sharers(History *history) {
    uint32_t *sharers = ARENA_NEW(&history->arena, uint32_t, history->threads.count);
    uint32_t *sizes = ARENA_NEW(&history->arena, uint32_t, history->threads.count);
    NumberMap crews = {0};
    history->has_failed |= !sharers || !sizes;
    for (uint32_t thread = 1; !history->has_failed && thread < history->threads.count; thread++) {
        const HistoryThread *own = thread_at(history, thread);
        sharers[thread] = number_map_add(&crews, key_of_pair(own->routine, own->generation));
        history->has_failed |= sharers[thread] == NO_NUMBER;
        sizes[history->has_failed ? 0 : sharers[thread]]++;
    }
    for (uint32_t thread = 1; !history->has_failed && thread < history->threads.count; thread++)
        sharers[thread] = sizes[sharers[thread]];
    number_map_free(&crews);
    return history->has_failed ? NULL : sharers;
}
