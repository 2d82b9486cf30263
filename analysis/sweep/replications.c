#include "analysis/sweep/replications.h"

#include "analysis/sweep/statistics.h"

/* A drift smaller than this share of the throughput does not matter, however sure it is. */
static const double TOLERABLE_DRIFT = 0.05;

/* All excerpts lack the same long pauses, and all short runs start alike. No number of replications
 * shows what that does to contention. This is about the most that was seen: see docs/speed.md. */
static const double BIAS_OF_SHORT_CUTS = 0.03;

static double throughput_ci95(const Run *run) {
    double transactions = (double)run->transactions;
    RunningMoments residuals = {0};
    for (size_t i = 0; i < run->samples.count; i++) {
        const Sample *sample = &run->samples.items[i];
        moments_add(&residuals,
                    sample->transactions - transactions * (sample->elapsed / run->elapsed));
    }
    return moments_ci95(residuals) * residuals.count * 1e9 / (run->elapsed * run->step_ns);
}

/* The fewest that give an interval. */
enum { FIRST_LOOK = 2 };

uint32_t replications_at_first(const RunSpec *spec) {
    return spec->to_beat > 0 && spec->replications > FIRST_LOOK ? FIRST_LOOK
                                                                : (uint32_t)spec->replications;
}

static bool cannot_win(const RunSpec *spec, const Run *run) {
    return spec->to_beat > 0 &&
           run_transactions_per_second(run) + throughput_ci95(run) < spec->to_beat;
}

/* The interval shrinks with the root of the count. Doubling at most limits a bad guess's cost. */
uint32_t replications_wanted(const RunSpec *spec, const Run *run) {
    double count = run->replications;
    if (cannot_win(spec, run))
        return run->replications;
    if (run->replications < spec->replications)
        return (uint32_t)spec->replications;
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
    RunningMoments drift = {0};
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
        run->flaws |= FLAW_IMPRECISE;
    if (model_takes_short_cut(experiment->model) && run->cpus > 1)
        run->throughput_ci95 = hypot(run->throughput_ci95, BIAS_OF_SHORT_CUTS * run->throughput);
    if (!model_runs_to_end(experiment->model) && has_drifted(run))
        run->flaws |= FLAW_UNSETTLED;
    run_sort(run);
}

double replications_gain_ci95(const Run *changed, const Run *base) {
    RunningMoments gains = {0};
    for (size_t i = 0; i < changed->samples.count && i < base->samples.count; i++) {
        Sample after = changed->samples.items[i];
        Sample before = base->samples.items[i];
        moments_add(&gains,
                    after.transactions / after.elapsed / (before.transactions / before.elapsed));
    }
    return moments_ci95(gains);
}
