#include "capture/sources/valgrind/deep/spans.h"

#include <math.h>

static const double SAMPLED_BYTES = LINES_IN_A_SAMPLE * LINE_BYTES;

/* Streams are fetched ahead, while the steps go on. Other misses hold them up, and some overlap. */
static const double STREAM_BYTES_PER_NS = 12, SCATTERED_MISS_NS = 50;

static double size_at(uint32_t level) {
    return level < CACHE_LEVELS ? SMALLEST_REUSE_BYTES * exp2(level / 2.0) : INFINITY;
}

/* A first use finds the line that its page fault has just cleared. */
double span_stall_ns(const TrafficSpan *span, double step_ns, double cache_bytes) {
    double missed = 0;
    double scattered = 0;
    for (uint32_t level = 1; level < FIRST_USE; level++) {
        if (size_at(level) <= cache_bytes)
            continue;
        for (ReuseKind kind = 0; kind < REUSE_KIND_COUNT; kind++)
            missed += span->fetched[kind][level];
        scattered += span->scattered[level];
    }
    double stream_ns = (missed - scattered) * SAMPLED_BYTES / STREAM_BYTES_PER_NS;
    return fmax(stream_ns - (double)span->steps * step_ns, 0) +
           scattered * LINES_IN_A_SAMPLE * SCATTERED_MISS_NS;
}

void span_add_traffic(const TrafficSpan *span, TrafficSum *sum) {
    for (ReuseKind kind = 0; kind < REUSE_KIND_COUNT; kind++)
        for (uint32_t level = 1; level <= FIRST_USE; level++)
            traffic_add(sum, kind, size_at(level), span->fetched[kind][level] * SAMPLED_BYTES, 0);
    sum->written += span->written * SAMPLED_BYTES;
}
