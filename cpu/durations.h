/* Adds to a histogram quickly. A duration within the range seen so far changes only one count. */
#pragma once

#include "results/histogram.h"

typedef struct {
    /* The range leaves out the first bucket, and is empty at first. */
    uint64_t shortest, range;
    uint64_t *counts;
    uint64_t first; /* the shortest duration in the bucket of counts[0], as a double's bits */
    Histogram *histogram;
} Durations;

/* These two return false if memory runs out. */
bool durations_add_outlier(Durations *durations, Ticks duration);

HOT_INLINE bool durations_add(Durations *durations, Ticks duration) {
    if (UNLIKELY((uint64_t)duration - durations->shortest >= durations->range))
        return durations_add_outlier(durations, duration);
    durations->counts[(bits_of_double((double)duration) - durations->first) >> DROPPED_BITS]++;
    return true;
}

void durations_clear(Durations *durations);
