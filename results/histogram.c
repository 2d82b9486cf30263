#include "results/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double histogram_bound(uint32_t bucket) {
    double within_octave = (double)(bucket % BUCKETS_PER_OCTAVE) / BUCKETS_PER_OCTAVE;
    return ldexp(1 + within_octave, (int)(bucket / BUCKETS_PER_OCTAVE));
}

bool histogram_cover(Histogram *histogram, uint32_t bucket) {
    if (histogram->length == 0)
        *histogram = (Histogram){.first = bucket, .min = INFINITY};
    uint32_t old_end = histogram->first + histogram->length;
    uint32_t first = bucket < histogram->first ? bucket : histogram->first;
    uint32_t length = (bucket >= old_end ? bucket + 1 : old_end) - first;
    if (histogram->counts && length == histogram->length)
        return true;
    uint64_t *counts = calloc(length, sizeof *counts);
    if (!counts)
        return false;
    if (histogram->counts)
        memcpy(counts + (histogram->first - first), histogram->counts,
               histogram->length * sizeof *counts);
    free(histogram->counts);
    histogram->counts = counts;
    histogram->first = first;
    histogram->length = length;
    return true;
}

bool histogram_add(Histogram *histogram, double duration) {
    uint32_t bucket = histogram_bucket(duration);
    if (!histogram_cover(histogram, bucket))
        return false;
    histogram->counts[bucket - histogram->first]++;
    histogram->min = fmin(histogram->min, duration);
    histogram->max = fmax(histogram->max, duration);
    return true;
}

bool histogram_merge(Histogram *into, const Histogram *from) {
    if (from->length == 0)
        return true;
    if (!histogram_cover(into, from->first) ||
        !histogram_cover(into, from->first + from->length - 1))
        return false;
    for (uint32_t i = 0; i < from->length; i++)
        into->counts[from->first - into->first + i] += from->counts[i];
    into->min = from->min < into->min ? from->min : into->min;
    into->max = from->max > into->max ? from->max : into->max;
    return true;
}

bool histogram_rescale(Histogram *histogram, double factor) {
    Histogram scaled = {0};
    for (uint32_t i = 0; i < histogram->length; i++) {
        double longest =
            fmin(histogram_bound(histogram->first + i) * TICKS_PER_STEP, histogram->max);
        uint32_t bucket = histogram_bucket(longest * factor);
        if (!histogram_cover(&scaled, bucket)) {
            histogram_free(&scaled);
            return false;
        }
        scaled.counts[bucket - scaled.first] += histogram->counts[i];
    }
    free(histogram->counts);
    *histogram = (Histogram){scaled.counts,           scaled.first,
                             scaled.length,           histogram->min * factor,
                             histogram->max * factor, .lacks_counts = histogram->lacks_counts};
    return true;
}

uint64_t histogram_samples(const Histogram *histogram) {
    uint64_t samples = 0;
    for (uint32_t i = 0; i < histogram->length; i++)
        samples += histogram->counts[i];
    return samples;
}

double histogram_quantile(const Histogram *histogram, double fraction) {
    double rank = fraction * (double)histogram_samples(histogram);
    for (uint32_t i = 0; i < histogram->length; i++) {
        double count = (double)histogram->counts[i];
        if (count > 0 && rank <= count) {
            uint32_t bucket = histogram->first + i;
            double low = bucket > 0 ? histogram_bound(bucket - 1) : 0;
            double high = fmin(histogram_bound(bucket), histogram_max(histogram));
            low = fmax(low, histogram_min(histogram));
            return low + (high - low) * rank / count;
        }
        rank -= count;
    }
    return histogram->lacks_counts ? NAN : 0;
}

void histogram_free(Histogram *histogram) {
    free(histogram->counts);
    *histogram = (Histogram){0};
}
