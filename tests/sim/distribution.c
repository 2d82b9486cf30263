/* Random durations, against their densities. */
#include <stdlib.h>

#include "analysis/sweep/replications.h"
#include "analysis/sweep/statistics.h"
#include "base/text.h"
#include "sched/cpu_set.h"
#include "sim/event_queue.h"
#include "sim/timers.h"
#include "tests/support/support.h"

START_TEST(exponential_draws_follow_their_density) {
    enum { DRAWS = 4000000, BINS = 48 };
    Ziggurat ziggurat;
    ziggurat_init(&ziggurat);
    Sampler sampler = sampler_new(random_stream(1, 0), &ziggurat);
    Distribution distribution = exponential_duration(4e6);
    double counts[BINS + 1] = {0};
    for (int i = 0; i < DRAWS; i++) {
        Ticks bin = sampler_draw(&sampler, &distribution, &ziggurat) / 1000000;
        counts[bin < BINS ? bin : BINS]++;
    }
    for (int bin = 0; bin < BINS; bin++) {
        double expected = DRAWS * (exp(-bin / 4.0) - exp(-(bin + 1) / 4.0));
        ck_assert_double_eq_tol(counts[bin], expected, 4.5 * sqrt(expected));
    }
}
END_TEST

void add_distribution_tests(TCase *tests) {
    ADD_TEST(exponential_draws_follow_their_density);
}
