/* Runs side by side, lock by lock, each with its ratios to their baseline. */
#include "base/layout.h"
#include "report/table/parts.h"
#include "report/verdict.h"

/* Beyond this, a summary lists only powers of two and the largest CPU counts. */
enum { MOST_RUNS_LISTED = 24 };

static bool is_in_group(const Results *results, const Run *run, const Run *baseline) {
    return results_baseline(results, run) == baseline;
}

/* Where the CPU counts differ, a curve's largest stands for it. */
static bool has_locks_listed(const Results *results, const Run *run, const Run *baseline) {
    return is_in_group(results, run, baseline) &&
           (run->cpus == baseline->cpus ||
            curve_from(results, (size_t)(run - results->runs)).count == 1);
}

static Figure ratio_figure(double ratio) {
    Figure result = {"-"};
    if (isfinite(ratio))
        snprintf(result.text, sizeof result.text,
                 ratio < 0.1 && ratio > 0 ? "%.2gx"
                 : ratio < 1e5            ? "%.2fx"
                                          : "%.1ex",
                 ratio);
    return result;
}

static void put_throughputs(FILE *out, const Results *results, const Run *baseline) {
    fprintf(out, "%-*s %-10s %5s %15s %7s %11s\n", NAME_WIDTH + 4, "Results", "Source", "CPUs",
            "Transactions/s", "+/-", "Ratio");
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++) {
        if (!is_in_group(results, run, baseline))
            continue;
        put_name(out, 0, run->variant, NAME_WIDTH + 5);
        put_name(out, 0, run->source ? run->source : "-", 10);
        fprintf(out, " %5s %15s %7s %11s\n", figure(size_as_number(run->cpus), 6).text,
                figure(run->throughput, 15).text,
                percentage(run->throughput_ci95 / run->throughput).text,
                run == baseline ? "" : ratio_figure(run->throughput_ratio).text);
    }
}

/* Totals of runs of unknown length say nothing side by side. Shares and means do. */
static void put_shares_and_means(FILE *out, const Run *run, Counters counters) {
    double acquisitions = count_as_number(counters.acquisitions);
    double all_waiting = 0;
    for (size_t i = 0; i < run->lock_count; i++)
        all_waiting += run->locks[i].sharing ? 0 : run->locks[i].counters.wait_total;
    fprintf(out, " %11s %11s %11s %11s\n", percentage(counters.contentions / acquisitions).text,
            duration(counters.hold_total * run->step_ns / acquisitions).text,
            duration(counters.wait_total * run->step_ns / counters.contentions).text,
            percentage(counters.wait_total / all_waiting).text);
}

static bool all_count_transactions(const Results *results, const Run *baseline) {
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++)
        if (is_in_group(results, run, baseline) && run->transactions == UNKNOWN_COUNT)
            return false;
    return true;
}

static void put_lock_in(FILE *out, const Run *run, const char *name, bool is_baseline,
                        bool is_per_transaction) {
    const LockResult *lock = run_find_lock(run, name);
    put_name(out, 2, run->variant, NAME_WIDTH + 10);
    if (!lock) {
        fputs(" has no such lock\n", out);
        return;
    }
    if (!is_per_transaction) {
        put_shares_and_means(out, run, lock->counters);
        return;
    }
    double divisor = table_divisor(run);
    fprintf(out, " %11s %11s %11s %11s\n",
            figure(count_as_number(lock->counters.acquisitions) / divisor, 11).text,
            figure(lock->counters.contentions / divisor, 11).text,
            figure(lock->counters.hold_total / divisor, 11).text,
            figure(lock->counters.wait_total / divisor, 11).text);
    if (!is_baseline && !isnan(lock->ratios.hold))
        fprintf(out, "%-*s %11s %11s %11s %11s\n", NAME_WIDTH + 10, "    ratio",
                ratio_figure(lock->ratios.acquisitions).text,
                ratio_figure(lock->ratios.contentions).text, ratio_figure(lock->ratios.hold).text,
                ratio_figure(lock->ratios.wait).text);
}

static bool is_listed_earlier(const Results *results, const Run *baseline, const Run *run,
                              const char *name, size_t most) {
    for (const Run *earlier = results->runs; earlier < run; earlier++) {
        const LockResult *lock =
            has_locks_listed(results, earlier, baseline) ? run_find_lock(earlier, name) : NULL;
        if (lock && (size_t)(lock - earlier->locks) < most)
            return true;
    }
    return false;
}

/* The locks that lead in any of the runs. */
static void put_locks(FILE *out, const Results *results, const Run *baseline, size_t most) {
    const Run *end = results->runs + results->run_count;
    bool is_cut = false;
    static const char *const headings[][5] = {
        {"Lock", "Contended", "Mean hold", "Mean wait", "Of waiting"},
        {"Per transaction", "Acquired", "Contended", "Held", "Waited"}};
    bool is_per_transaction = all_count_transactions(results, baseline);
    const char *const *heading = headings[is_per_transaction];
    fprintf(out, "\n%-*s %11s %11s %11s %11s\n", NAME_WIDTH + 10, heading[0], heading[1],
            heading[2], heading[3], heading[4]);
    for (const Run *run = results->runs; run < end; run++) {
        size_t count = has_locks_listed(results, run, baseline) ? run->lock_count : 0;
        is_cut |= count > most;
        for (size_t i = 0; i < count && i < most; i++) {
            if (is_listed_earlier(results, baseline, run, run->locks[i].name, most))
                continue;
            put_paragraph(out, run->locks[i].name);
            for (const Run *other = results->runs; other < end; other++)
                if (has_locks_listed(results, other, baseline))
                    put_lock_in(out, other, run->locks[i].name, other == baseline,
                                is_per_transaction);
        }
    }
    fputs(is_cut ? "--show locks lists the other locks\n\n" : "\n", out);
}

static bool has_rival(const Results *results, const Run *baseline) {
    for (const Run *run = baseline + 1; run < results->runs + results->run_count; run++)
        if (is_in_group(results, run, baseline))
            return true;
    return false;
}

static void put_ratio_curve(FILE *out, const Results *results) {
    fprintf(out, "%-*s %5s %15s %15s %11s\n", NAME_WIDTH + 4, "Results", "CPUs", "Transactions/s",
            "Baseline's", "Ratio");
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++) {
        const Run *baseline = results_baseline(results, run);
        bool is_round = (run->cpus & (run->cpus - 1)) == 0 ||
                        curve_from(results, (size_t)(run - results->runs)).count == 1;
        if (baseline == run || baseline->cpus != run->cpus ||
            (!is_round && results->run_count > MOST_RUNS_LISTED))
            continue;
        put_name(out, 0, run->variant, NAME_WIDTH + 4);
        fprintf(out, " %5u %15s %15s %11s\n", run->cpus, figure(run->throughput, 15).text,
                figure(baseline->throughput, 15).text, ratio_figure(run->throughput_ratio).text);
    }
    fputc('\n', out);
}

void table_put_comparison(FILE *out, const Results *results, Show show) {
    const Run *main_run = comparison_main_run(results);
    const Run *main_baseline = results_baseline(results, main_run);
    size_t groups = 0;
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++) {
        if (!has_rival(results, run))
            continue;
        groups++;
        if (show == SHOW_SUMMARY && run != main_baseline)
            continue;
        put_throughputs(out, results, run);
        put_locks(out, results, run, show == SHOW_SUMMARY ? MOST_LOCKS_IN_SUMMARY : SIZE_MAX);
    }
    if (show == SHOW_SUMMARY && groups > 1)
        put_ratio_curve(out, results);
    if (all_count_transactions(results, main_baseline))
        fprintf(out, "Times are steps of %g ns.\n", results->runs[0].step_ns);
    else
        put_paragraph(out,
                      "Some of these count no transactions, so the figures are shares and means. "
                      "\"Of waiting\" is the lock's share of all the waiting in its results.");
}
