/* Histograms of durations. */
#include <stdlib.h>

#include "analysis/sweep/replications.h"
#include "analysis/sweep/statistics.h"
#include "base/text.h"
#include "sched/cpu_set.h"
#include "sim/event_queue.h"
#include "sim/timers.h"
#include "tests/support/support.h"

START_TEST(histogram_bounds_are_inclusive_and_tight) {
    ck_assert_uint_eq(histogram_bucket(0), 0);
    for (uint32_t bucket = 0; histogram_bound(bucket) < 1e12; bucket++) {
        double bound = histogram_bound(bucket) * TICKS_PER_STEP;
        ck_assert_uint_eq(histogram_bucket(bound), bucket);
        ck_assert_uint_eq(histogram_bucket(bound + 1), bucket + 1);
        ck_assert_double_le(histogram_bound(bucket + 1) / histogram_bound(bucket), 1.0625);
    }
}
END_TEST

void add_histogram_tests(TCase *tests) {
    ADD_TEST(histogram_bounds_are_inclusive_and_tight);
}
