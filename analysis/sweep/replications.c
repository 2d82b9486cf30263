#include "analysis/sweep/replications.h"

#include "analysis/statistics.h"

/* A drift smaller than this share of the throughput does not matter, however sure it is. */
static const double TOLERABLE_DRIFT = 0.05;

static double throughput_ci95(const Run *run) {
    double transactions = (double)run->transactions;
    Moments residuals = {0};
    for (size_t i = 0; i < run->samples.count; i++) {
        const Sample *sample = &run->samples.items[i];
        moments_add(&residuals,
                    sample->transactions - transactions * (sample->elapsed / run->elapsed));
    }
    return moments_ci95(residuals) * residuals.count * 1e9 / (run->elapsed * run->step_ns);
}

/* The interval shrinks with the root of the count. Doubling at most limits a bad guess's cost. */
uint32_t replications_wanted(const RunSpec *spec, const Run *run) {
    double count = run->replications;
    if (spec->precision == 0 || count >= (double)spec->max_replications)
        return run->replications;
    double excess = throughput_ci95(run) / run_transactions_per_second(run) / spec->precision;
    if (excess <= 1)
        return run->replications;
    return (uint32_t)fmin(fmin(ceil(count * excess * excess), 2 * count),
                          (double)spec->max_replications);
}

/* Twice the interval, since a sweep has many runs, and one of them would be 95% sure by chance. */
static bool has_drifted(const Run *run) {
    Moments drift = {0};
    for (size_t i = 0; i < run->samples.count; i++)
        moments_add(&drift, run->samples.items[i].drift);
    return fabs(drift.mean) > fmax(TOLERABLE_DRIFT, 2 * moments_ci95(drift)) && drift.count >= 3;
}

void replications_conclude(const Experiment *experiment, Run *run) {
    run->throughput = run_transactions_per_second(run);
    run->throughput_ci95 = throughput_ci95(run);
    run->speedup = NAN;
    double precision = experiment->run.precision;
    if (precision > 0 && !(run->throughput_ci95 / run->throughput / precision <= 1))
        run->doubts |= DOUBT_IMPRECISE;
    if (!model_runs_to_end(experiment->model) && has_drifted(run))
        run->doubts |= DOUBT_UNSETTLED;
    run_sort(run);
}

double replications_gain_ci95(const Run *changed, const Run *base) {
    Moments gains = {0};
    for (size_t i = 0; i < changed->samples.count && i < base->samples.count; i++) {
        Sample after = changed->samples.items[i];
        Sample before = base->samples.items[i];
        moments_add(&gains,
                    after.transactions / after.elapsed / (before.transactions / before.elapsed));
    }
    return moments_ci95(gains);
}
