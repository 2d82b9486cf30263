#include "cpu/durations.h"

#include <math.h>

bool durations_add_outlier(Durations *durations, Ticks duration) {
    Histogram *histogram = durations->histogram;
    if (duration <= TICKS_PER_STEP && histogram->length > 0 && (double)duration >= histogram->min &&
        (double)duration <= histogram->max) {
        histogram->counts[0]++;
        return true;
    }
    bool is_added = histogram_add(histogram, (double)duration);
    double shortest = fmax(histogram->min, TICKS_PER_STEP + 1);
    double longest = fmin(histogram->max, 0x1p53); /* beyond which a double drops ticks */
    *durations = (Durations){.histogram = histogram};
    if (is_added && longest >= shortest)
        *durations = (Durations){
            (uint64_t)shortest, (uint64_t)(longest - shortest) + 1, histogram->counts,
            ((uint64_t)(histogram->first + BUCKETS_BELOW_STEP) << DROPPED_BITS) + 1, histogram};
    return is_added;
}

void durations_clear(Durations *durations) {
    histogram_free(durations->histogram);
    *durations = (Durations){.histogram = durations->histogram};
}
