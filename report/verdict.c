#include "report/verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/layout.h"
#include "results/limit_text.h"

/* What the CPUs added since `from` gave, as a share of what they would if the workload scaled. */
static double efficiency_since(const Run *from, const Run *last) {
    return (last->throughput / from->throughput - 1) / ((double)last->cpus / from->cpus - 1);
}

static double margin_of(const Run *run) {
    return isfinite(run->throughput_ci95) ? run->throughput_ci95 : 0;
}

CurveShape curve_shape(Curve curve) {
    const Run *last = curve_last(curve);
    CurveShape shape = {TREND_RISING, curve.runs, curve.runs};
    for (const Run *run = curve.runs; run <= last; run++)
        if (run->throughput > shape.peak->throughput)
            shape.peak = run;
    while (shape.knee < last && shape.knee->throughput < 0.95 * shape.peak->throughput)
        shape.knee++;
    if (curve.count == 1 || isnan(last->speedup))
        shape.trend = TREND_ONE_POINT;
    else if (last->throughput + margin_of(last) < 0.9 * shape.peak->throughput)
        shape.trend = TREND_FALLING;
    else if (shape.knee < last && efficiency_since(shape.knee, last) < 0.25)
        shape.trend = TREND_LEVEL;
    else if (efficiency_since(shape.knee > curve.runs ? shape.knee - 1 : curve.runs, last) < 0.6)
        shape.trend = TREND_SLOWING;
    return shape;
}

void verdict_put_trend(FILE *out, Curve curve) {
    CurveShape shape = curve_shape(curve);
    const Run *last = curve_last(curve);
    switch (shape.trend) {
    case TREND_ONE_POINT:
        fprintf(out, "%s transactions per second on %u CPU%s.", figure(last->throughput, 15).text,
                last->cpus, plural(last->cpus));
        break;
    case TREND_RISING:
    case TREND_SLOWING:
        fprintf(out, "speed-up reaches %.1fx on %u CPUs, and %s.", last->speedup, last->cpus,
                shape.trend == TREND_RISING ? "is still rising" : "is flattening");
        break;
    case TREND_LEVEL:
        fprintf(out, "speed-up levels off near %.1fx, and is flat from %u CPU%s.", last->speedup,
                shape.knee->cpus, plural(shape.knee->cpus));
        break;
    case TREND_FALLING:
        fprintf(out, "speed-up peaks at %.1fx on %u CPU%s, then falls to %sx on %u.",
                shape.peak->speedup, shape.peak->cpus, plural(shape.peak->cpus),
                figure(last->speedup, 9).text, last->cpus);
        break;
    }
}

static void put_comparison(FILE *out, Curve base, const Run *run) {
    for (const Run *same = base.runs; same < base.runs + base.count; same++)
        if (same != run && same->cpus == run->cpus)
            fprintf(out, " On %u CPU%s that is %.2f times the throughput of %s.", run->cpus,
                    plural(run->cpus), run->throughput / same->throughput, same->variant);
}

static Figure waiters_of(const Run *run, const LockResult *lock) {
    return figure(lock->counters.wait_total / run->elapsed, 9);
}

static void put_most_waited_for(FILE *out, const Run *run) {
    if (run->lock_count == 0 || run->locks[0].counters.wait_total == 0)
        fprintf(out, " No lock is waited for on %u CPU%s.", run->cpus, plural(run->cpus));
    else
        fprintf(out, " The most waited-for %s is %s: on %u CPU%s it has %s waiters on average.",
                run->locks[0].sharing ? "cache line" : "lock", run->locks[0].name, run->cpus,
                plural(run->cpus), waiters_of(run, run->locks).text);
}

void verdict_put_traffic(FILE *out, const Run *run) {
    if (limit_is(run->limit, LIMIT_MEMORY) && run->memory_bandwidth > 0)
        fprintf(
            out, " On average it reads %s GB/s and writes %s, where the memory gives %s in all.",
            figure(run->memory_traffic / 1e9, 9).text, figure(run->memory_written / 1e9, 9).text,
            figure(run->memory_bandwidth / 1e9, 9).text);
}

static void put_limit(FILE *out, const Results *results, const Run *run) {
    const LockResult *lock = limit_is(run->limit, LIMIT_LOCK) && run->limit.name
                                 ? run_find_lock(run, run->limit.name)
                                 : NULL;
    fprintf(out, " On %u CPU%s the limit %sis ", run->cpus, plural(run->cpus),
            results_doubt(results) ? "that smpsim can see " : "");
    limit_put(out, run);
    if (lock && lock->counters.wait_total > 0)
        fprintf(out, ", which has %s waiters on average", waiters_of(run, lock).text);
    fputc('.', out);
    verdict_put_traffic(out, run);
}

void verdict_put_check(FILE *out, const Results *results) {
    if (results->check.cpus > 0)
        fprintf(out, " On %u real CPUs it measured %.2fx, where %.2fx was predicted.",
                results->check.cpus, results->check.measured, results->check.predicted);
}

static void put_range(FILE *out, const Results *results, const Run *run) {
    if (results->range.cause && !results_doubt(results))
        fprintf(out, " The speed-up on %u CPUs lies between %sx and %sx, since %s.", run->cpus,
                figure(results->range.least, 9).text, figure(results->range.most, 9).text,
                results->range.cause);
    verdict_put_check(out, results);
}

static void put_bottleneck(FILE *out, const Results *results, const Run *run) {
    if (run_has_limit(run))
        put_limit(out, results, run);
    else
        put_most_waited_for(out, run);
    double work = run->cpu_time[ACTIVITY_WORK] / (run->elapsed * run->cpus);
    double overhead = run->cpu_time[ACTIVITY_OVERHEAD] / (run->elapsed * run->cpus);
    if (overhead >= 0.25)
        fprintf(out, " %s of the CPUs' time there goes on cache lines and the kernel.",
                percentage(overhead).text);
    else if (work < 0.1)
        fprintf(out, " Only %s of the CPUs' time there is work.", percentage(work).text);
    if (run->threads > 0 && run->threads < run->cpus &&
        (!run_has_limit(run) || limit_is(run->limit, LIMIT_TOO_FEW_THREADS)))
        fprintf(out, " With only %u thread%s, the workload cannot fill that many CPUs.",
                run->threads, plural(run->threads));
}

char *verdict_of(const Results *results, Curve curve) {
    Prose prose;
    if (!prose_open(&prose))
        return NULL;
    FILE *out = prose.out;
    if (curve.runs == results->runs)
        fprintf(out, "%s: ", results->name);
    else
        fprintf(out, "Variant %s: ", curve.runs[0].variant);
    if (results_doubt(results))
        fprintf(
            out, "%s %s, ", curve.runs == results->runs ? results_doubt(results) : CANNOT_TELL ".",
            results_are_of_failure(results) ? "For the part that ran" : "As the recording stands");
    verdict_put_trend(out, curve);
    put_comparison(out, curve_from(results, 0), curve_last(curve));
    put_bottleneck(out, results, curve_last(curve));
    if (curve.runs == results->runs)
        put_range(out, results, curve_last(curve));
    return prose_close(&prose);
}
