/* What results of any sort say, in a few sentences. */
#include <stdlib.h>
#include <string.h>

#include "base/layout.h"
#include "report/verdict.h"

static void describe_analysis(FILE *out, const Results *results) {
    const Run *trace = &results->runs[0];
    double transactions = count_as_number(trace->transactions);
    double acquisitions = 0;
    for (size_t i = 0; i < trace->lock_count; i++)
        acquisitions += count_as_number(trace->locks[i].counters.acquisitions);
    fprintf(out, "%s steps in %s transaction%s, with %zu lock%s and %s acquisition%s.",
            figure(round(trace->elapsed), 19).text, figure(transactions, 15).text,
            plural(transactions), trace->lock_count, plural((double)trace->lock_count),
            figure(acquisitions, 15).text, plural(acquisitions));
    if (transactions > 1)
        fprintf(out, " A transaction has %s steps and %s acquisition%s.",
                figure(trace->elapsed / transactions, 15).text,
                figure(acquisitions / transactions, 15).text, plural(acquisitions / transactions));
    const Run *last = &results->runs[results->run_count - 1];
    if (last->lock_count > 0 && last->locks[0].counters.wait_total > 0)
        fprintf(
            out,
            " On %u CPUs theory expects the longest wait for %s: with %s holds, it adds %s to the "
            "steps.",
            last->cpus, last->locks[0].name, last->variant,
            percentage(last->locks[0].counters.wait_total / last->cpu_time[ACTIVITY_WORK]).text);
}

/* It matters most that they come from two files, and then that they have one CPU count. */
static int worth_of_pair(const Run *run, const Run *baseline) {
    const char *slash = strrchr(run->variant, '/');
    size_t length = slash ? (size_t)(slash - run->variant) : 0;
    bool is_own_variant = slash && strncmp(run->variant, baseline->variant, length) == 0 &&
                          strchr("/", baseline->variant[length]);
    return is_own_variant ? 1 : 2 + (baseline->cpus == run->cpus);
}

const Run *comparison_main_run(const Results *results) {
    const Run *chosen = results->runs;
    int best = 0;
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++) {
        const Run *baseline = results_baseline(results, run);
        int worth = worth_of_pair(run, baseline);
        if (baseline != run && (worth > best || (worth == best && run->cpus > chosen->cpus))) {
            chosen = run;
            best = worth;
        }
    }
    return chosen;
}

static void describe_comparison(FILE *out, const Results *results) {
    const Run *run = comparison_main_run(results);
    const Run *baseline = results_baseline(results, run);
    if (baseline->cpus == run->cpus && run->cpus > 0)
        fprintf(out, "on %u CPU%s, ", run->cpus, plural(run->cpus));
    else if (baseline->cpus > 0 && run->cpus > 0)
        fprintf(out, "with no CPU count in common (%u and %u), ", baseline->cpus, run->cpus);
    else
        fputs("with no CPU count in common, ", out);
    if (isfinite(run->throughput_ratio))
        fprintf(out, "%s has %.2f times the throughput of %s.", run->variant, run->throughput_ratio,
                baseline->variant);
    else
        fprintf(out, "%s is set beside %s.", run->variant, baseline->variant);
    const LockResult *lock =
        baseline->lock_count > 0 ? run_find_lock(run, baseline->locks[0].name) : NULL;
    if (lock && isfinite(lock->ratios.wait) && baseline->locks[0].counters.wait_total > 0)
        fprintf(out, " It waits %s times as long for %s%s.", figure(lock->ratios.wait, 9).text,
                lock->name,
                !isnan(lock->ratios.acquisitions) ? ""
                : isnan(lock->ratios.contentions) ? ", each time that it waits"
                                                  : ", per acquisition");
}

static void describe_findings(FILE *out, const Results *results) {
    const Finding *base = results->findings;
    if (results->finding_count == 0) {
        fputs("simulation and theory agree on the wait for every lock.", out);
        return;
    }
    fprintf(out,
            "on %u CPUs the widest gap is for %s, with a wait of %s per transaction where "
            "theory says %s.",
            results->runs[0].cpus, base->lock,
            duration(base->simulated * results->runs[0].step_ns).text,
            duration(base->theory * results->runs[0].step_ns).text);
    const Finding *best = NULL;
    for (const Finding *next = base + 1; next < base + results->finding_count && next->cause;
         next++)
        if (strncmp(next->cause, "all ", 4) != 0 && next->explains > (best ? best->explains : 0.2))
            best = next;
    if (fabs(base->simulated - base->theory) <= 0.1 * base->theory)
        fputs(" That is within 10%, so theory is safe here.", out);
    else if (best)
        fprintf(out, " The main cause is %s, which explains %s of it.", best->cause,
                percentage(best->explains).text);
    else
        fputs(" No one cause explains much of it. Look at the holds' distribution, at preemption, "
              "and at requests that the workload itself makes regular or bursty.",
              out);
}

/* For results that do not know their throughput. */
static void describe_locks(FILE *out, const Results *results) {
    const Run *run = results->runs;
    const char *noun = strcmp(results->source, PERF_SOURCE) == 0 ? "row" : "lock";
    if (run->lock_count == 0 ||
        !(run->locks[0].counters.contentions > 0 || run->locks[0].counters.wait_total > 0)) {
        fprintf(out, "%zu %s%s, and no waits.", run->lock_count, noun,
                plural((double)run->lock_count));
        return;
    }
    Counters most = run->locks[0].counters;
    fprintf(out, "%s is the most waited-for, of %zu %s%s. ", run->locks[0].name, run->lock_count,
            noun, plural((double)run->lock_count));
    fputs(figure(most.contentions, 19).text, out);
    if (most.acquisitions == UNKNOWN_COUNT)
        fprintf(out, " wait%s", plural(most.contentions));
    else
        fprintf(out, " of its %s acquisitions waited", figure((double)most.acquisitions, 19).text);
    if (!isnan(most.wait_total))
        fprintf(out, ", for %s in all", duration(most.wait_total * run->step_ns).text);
    fputc('.', out);
}

static void describe(FILE *out, const Results *results) {
    switch (results->sort) {
    case SORT_COMPARISON:
        describe_comparison(out, results);
        return;
    case SORT_EXPLANATION:
        describe_findings(out, results);
        return;
    case SORT_ANALYSIS:
        describe_analysis(out, results);
        return;
    case SORT_LOCKS:
        describe_locks(out, results);
        return;
    case SORT_SWEEP: /* it has a verdict instead */
        break;
    }
    UNREACHABLE();
}

char *headline_of(const Results *results) {
    if (results->sort == SORT_SWEEP && results->run_count > 0)
        return verdict_of(results, curve_from(results, 0));
    Prose prose;
    if (!prose_open(&prose))
        return NULL;
    fprintf(prose.out, "%s: ", results->name);
    if (results->run_count > 0)
        describe(prose.out, results);
    else
        fputs("there are no runs.", prose.out);
    return prose_close(&prose);
}
