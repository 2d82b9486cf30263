/* The traffic that the tracer's caches saw, in each span of a thread's steps. */
#pragma once

#include "capture/history/flows.h"
#include "capture/sources/valgrind/deep/log.h"

/* The time that its misses would add on this host, if a step takes `step_ns` without them. */
double span_stall_ns(const TrafficSpan *span, double step_ns, double cache_bytes);

void span_add_traffic(const TrafficSpan *span, TrafficSum *sum);

static inline uint32_t span_count_in(const DeepLog *log) {
    return log->span_count < MOST_SPANS ? log->span_count : MOST_SPANS - 1;
}
