/* Counts of durations. The first bucket takes all up to one step, and from there each doubling is
 * cut into 16, so a bucket is at most 6.25% wide. Only the range that was seen takes memory. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"
#include "sim/ticks.h"

enum { OCTAVE_BITS = 4, BUCKETS_PER_OCTAVE = 1 << OCTAVE_BITS };

typedef struct {
    uint64_t *counts; /* counts[0] is bucket `first` */
    uint32_t first, length;
    double min, max;   /* in ticks */
    bool lacks_counts; /* its source gave no distribution */
} Histogram;

/* Both are in steps, and may be NAN. */
static inline Histogram histogram_of_range(double min, double max) {
    return (Histogram){
        .min = min * TICKS_PER_STEP, .max = max * TICKS_PER_STEP, .lacks_counts = true};
}

/* A double's exponent and leading bits number the same buckets, but start far below one step. */
enum {
    BUCKETS_BELOW_STEP = ((1023 + TICK_BITS) << OCTAVE_BITS) - 1,
    DROPPED_BITS = 52 - OCTAVE_BITS
};

HOT_INLINE uint64_t bits_of_double(double number) {
    return (union {
               double number;
               uint64_t bits;
           }){number}
        .bits;
}

/* Subtracting 1 from the bits puts a duration that equals a bound into the bucket below it. */
static inline uint32_t histogram_bucket(double ticks) {
    return ticks > TICKS_PER_STEP
               ? (uint32_t)((bits_of_double(ticks) - 1) >> DROPPED_BITS) - BUCKETS_BELOW_STEP
               : 0;
}

/* The longest duration in a bucket, in steps. */
double histogram_bound(uint32_t bucket);

/* Makes room for a bucket. All of these return false if memory runs out. */
bool histogram_cover(Histogram *histogram, uint32_t bucket);
bool histogram_merge(Histogram *into, const Histogram *from);
bool histogram_rescale(Histogram *histogram, double factor);

bool histogram_add(Histogram *histogram, double duration);

uint64_t histogram_samples(const Histogram *histogram);

/* In steps. */
static inline double histogram_min(const Histogram *histogram) {
    return histogram->min / TICKS_PER_STEP;
}

static inline double histogram_max(const Histogram *histogram) {
    return histogram->max / TICKS_PER_STEP;
}

/* In steps, interpolated within the bucket; 0 if there are no samples. */
double histogram_quantile(const Histogram *histogram, double fraction);

/* Leaves the histogram empty and ready for use. */
void histogram_free(Histogram *histogram);
