/* Counts of durations. Buckets are one step wide up to 32 steps, and from there each doubling is
 * cut into 16, so a bucket is at most 6.25% wide. Only the range that was seen takes memory. */
#pragma once

#include <stdbool.h>

#include "sim/compiler.h"
#include "sim/ticks.h"

enum { OCTAVE_BITS = 4, BUCKETS_PER_OCTAVE = 1 << OCTAVE_BITS };

typedef struct {
    uint64_t *counts; /* counts[0] is bucket `first` */
    uint32_t first, length;
    Ticks min, max;
} Histogram;

HOT_INLINE uint32_t histogram_bucket(Ticks duration) {
    uint64_t steps = (uint64_t)(duration - (duration > 0)) >> TICK_BITS; /* bounds are inclusive */
    uint32_t octave = (uint32_t)(63 ^ __builtin_clzll(steps | BUCKETS_PER_OCTAVE)) - OCTAVE_BITS;
    return octave * BUCKETS_PER_OCTAVE + (uint32_t)(steps >> octave);
}

/* The longest duration in a bucket, in steps. */
double histogram_bound(uint32_t bucket);

/* Makes room for a bucket. These three return false if memory runs out. */
bool histogram_cover(Histogram *histogram, uint32_t bucket);
bool histogram_merge(Histogram *into, const Histogram *from);

HOT_INLINE bool histogram_add(Histogram *histogram, Ticks duration) {
    uint32_t bucket = histogram_bucket(duration);
    if (UNLIKELY(bucket - histogram->first >= histogram->length) &&
        !histogram_cover(histogram, bucket))
        return false;
    histogram->counts[bucket - histogram->first]++;
    histogram->min = duration < histogram->min ? duration : histogram->min;
    histogram->max = duration > histogram->max ? duration : histogram->max;
    return true;
}

uint64_t histogram_samples(const Histogram *histogram);

/* In steps, interpolated within the bucket; 0 if there are no samples. */
double histogram_quantile(const Histogram *histogram, double fraction);

/* Leaves the histogram empty and ready for use. */
void histogram_free(Histogram *histogram);
