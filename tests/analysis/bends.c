/* Which CPU counts a dear sweep simulates. */
#include "analysis/sweep/bends.h"
#include "tests/support/support.h"

enum { MOST_CPUS = 64 };

static double linear(double cpus) {
    return cpus;
}

static double capped_at_11(double cpus) {
    return fmin(cpus, 11);
}

static double collapsing_at_21(double cpus) {
    return cpus <= 21 ? cpus : 21 * pow(21 / cpus, 2);
}

static double amdahl(double cpus) {
    return 1 / (0.1 + 0.9 / cpus);
}

static const struct {
    double (*speedup)(double cpus);
    size_t most_points;
} CURVES[] = {{linear, 7}, {amdahl, 7}, {capped_at_11, 14}, {collapsing_at_21, 16}};

static void follow(double (*speedup)(double), Run *runs) {
    Experiment experiments[MOST_CPUS];
    bool is_chosen[MOST_CPUS];
    for (uint32_t i = 0; i < MOST_CPUS; i++)
        experiments[i] = (Experiment){.cpus = i + 1};
    bends_choose_first(experiments, MOST_CPUS, is_chosen);
    do
        for (uint32_t i = 0; i < MOST_CPUS; i++)
            runs[i] =
                (Run){.cpus = i + 1, .replications = is_chosen[i], .throughput = speedup(i + 1)};
    while (bends_choose_more(runs, MOST_CPUS, is_chosen));
}

START_TEST(a_few_counts_give_the_whole_curve) {
    static Run runs[MOST_CPUS];
    follow(CURVES[_i].speedup, runs);
    size_t points = 1;
    const Run *last = runs;
    for (const Run *run = runs + 1; run < runs + MOST_CPUS; run++) {
        if (run->replications == 0)
            continue;
        double slope =
            log(run->throughput / last->throughput) / log((double)run->cpus / last->cpus);
        for (const Run *between = last; between < run; between++)
            ASSERT_NEAR(last->throughput * pow((double)between->cpus / last->cpus, slope),
                        between->throughput, 0.1);
        last = run;
        points++;
    }
    ck_assert_uint_eq(last->cpus, MOST_CPUS);
    ck_assert_uint_le(points, CURVES[_i].most_points);
}
END_TEST

void add_bends_tests(TCase *tests) {
    ADD_LOOP(a_few_counts_give_the_whole_curve, COUNT_OF(CURVES));
}
