/* Results as CSV (RFC 4180): one header, then rows that each carry their run's identity. */
#include <math.h>
#include <string.h>

#include "report/report.h"

/* A spreadsheet would run a cell that starts like a formula, so it gets a leading apostrophe. */
static void put_text(FILE *out, const char *text) {
    bool is_formula = text[0] && strchr("=+-@\t\r", text[0]);
    bool is_quoted = is_formula || strpbrk(text, ",\"\r\n#' ");
    fputs(is_formula ? "\"'" : is_quoted ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(is_quoted ? "\"" : "", out);
}

static void next_text(FILE *out, const char *text) {
    fputc(',', out);
    put_text(out, text ? text : "");
}

static void next_number(FILE *out, double number) {
    fputc(',', out);
    if (isfinite(number))
        fprintf(out, "%.15g", number);
}

static void start_row(FILE *out, const Run *run) {
    put_text(out, run->variant);
    next_number(out, size_as_number(run->cpus));
}

#define COUNTER_COLUMNS                                                                            \
    "acquisitions,contentions,hold_total,wait_total,acquisitions_per_transaction,"                 \
    "contentions_per_transaction,hold_per_transaction,wait_per_transaction"

static void next_counters(FILE *out, Counters counters, uint64_t transactions) {
    const double totals[] = {count_as_number(counters.acquisitions), counters.contentions,
                             counters.hold_total, counters.wait_total};
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        next_number(out, totals[i]);
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        next_number(out, totals[i] / count_as_number(transactions));
}

#define RUN_COLUMNS                                                                                \
    "threads,step_ns,elapsed,transactions,throughput,throughput_ci95,speedup,context_switches,"    \
    "ipis,work,spin,overhead,idle"

static void start_row_with_run(FILE *out, const Run *run) {
    start_row(out, run);
    const double figures[] = {size_as_number(run->threads),
                              run->step_ns,
                              run->elapsed,
                              count_as_number(run->transactions),
                              run->throughput,
                              run->throughput_ci95,
                              run->speedup,
                              count_as_number(run->context_switches),
                              count_as_number(run->ipis)};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        next_number(out, figures[i]);
    for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++)
        next_number(out, run->cpu_time[activity]);
}

#define LOCK_COLUMNS                                                                               \
    "lock,kind," COUNTER_COLUMNS ",suspensions,hold_p50,hold_p99,hold_max,wait_p50,wait_p99,"      \
    "wait_max,fewest_by_thread,most_by_thread,jain_index,cpu_changes,socket_changes"

static void next_percentiles(FILE *out, const Histogram *histogram) {
    next_number(out, histogram_quantile(histogram, 0.5));
    next_number(out, histogram_quantile(histogram, 0.99));
    next_number(out, histogram_max(histogram));
}

static void next_fairness(FILE *out, const LockResult *lock) {
    next_number(out, lock->spread.fewest);
    next_number(out, lock->spread.most);
    next_number(out, lock->spread.jain_index);
    next_number(out, count_as_number(lock->cpu_changes));
    next_number(out, count_as_number(lock->socket_changes));
}

#define RATIO_COLUMNS                                                                              \
    ",baseline,throughput_ratio,acquisitions_ratio,contentions_ratio,hold_ratio,wait_ratio"

static void end_lock_row(FILE *out, const Results *results, const Run *run, Ratios ratios) {
    const double figures[] = {run->throughput_ratio, ratios.acquisitions, ratios.contentions,
                              ratios.hold, ratios.wait};
    if (results_are_comparison(results)) {
        next_text(out, run->baseline);
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            next_number(out, figures[i]);
    }
    fputc('\n', out);
}

/* A run with no locks still gets its row. */
static void write_lockless_run(FILE *out, const Results *results, const Run *run) {
    start_row_with_run(out, run);
    for (const char *comma = "," LOCK_COLUMNS; comma; comma = strchr(comma + 1, ','))
        fputc(',', out);
    end_lock_row(out, results, run, (Ratios){NAN, NAN, NAN, NAN});
}

static void write_locks(FILE *out, const Results *results, const Run *run) {
    if (run->lock_count == 0)
        write_lockless_run(out, results, run);
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        start_row_with_run(out, run);
        next_text(out, lock->name);
        next_text(out, lock->kind);
        next_counters(out, lock->counters, run->transactions);
        next_number(out, count_as_number(lock->suspensions));
        next_percentiles(out, &lock->holds);
        next_percentiles(out, &lock->waits);
        next_fairness(out, lock);
        end_lock_row(out, results, run, lock->ratios);
    }
}

static void write_sites(FILE *out, const Run *run) {
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        for (size_t i = 0; i < lock->site_count; i++) {
            start_row(out, run);
            next_text(out, lock->name);
            next_text(out, lock->sites[i].name);
            next_counters(out, lock->sites[i].counters, run->transactions);
            fputc('\n', out);
        }
    }
}

static void write_histogram(FILE *out, const Run *run, const LockResult *lock, const char *measure,
                            const Histogram *histogram) {
    for (uint32_t i = 0; i < histogram->length; i++) {
        if (histogram->counts[i] == 0)
            continue;
        start_row(out, run);
        next_text(out, lock->name);
        next_text(out, measure);
        next_number(out, histogram_bound(histogram->first + i));
        next_number(out, (double)histogram->counts[i]);
        fputc('\n', out);
    }
}

static void write_histograms(FILE *out, const Run *run) {
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        write_histogram(out, run, lock, "hold", &lock->holds);
        write_histogram(out, run, lock, "wait", &lock->waits);
    }
}

static void write_intervals(FILE *out, const Run *run) {
    for (size_t i = 0; i < run->intervals.count; i++) {
        const Interval *interval = &run->intervals.items[i];
        for (size_t k = 0; k < interval->lock_count; k++) {
            start_row(out, run);
            next_number(out, interval->start);
            next_number(out, interval->elapsed);
            next_number(out, count_as_number(interval->transactions));
            next_text(out, interval->locks[k].name);
            next_counters(out, interval->locks[k].counters, interval->transactions);
            fputc('\n', out);
        }
    }
}

static void write_advice(FILE *out, const Results *results) {
    fputs("lock,change,gain,gain_ci95,upper_bound,set\n", out);
    for (size_t i = 0; i < results->advice_count; i++) {
        const Advice *advice = &results->advice[i];
        put_text(out, advice->lock);
        next_text(out, advice->change);
        next_number(out, advice->gain);
        next_number(out, advice->gain_ci95);
        next_text(out, advice->is_upper_bound ? "TRUE" : "FALSE");
        next_text(out, advice->set);
        fputc('\n', out);
    }
}

static void write_findings(FILE *out, const Results *results) {
    fputs("lock,cause,model,simulated,theory,share\n", out);
    for (size_t i = 0; i < results->finding_count; i++) {
        const Finding *finding = &results->findings[i];
        put_text(out, finding->lock);
        next_text(out, finding->cause);
        next_text(out, finding->model);
        next_number(out, finding->simulated);
        next_number(out, finding->theory);
        next_number(out, finding->explains);
        fputc('\n', out);
    }
}

static void write_each_run(FILE *out, const Results *results, const char *columns,
                           void (*write)(FILE *out, const Run *run)) {
    fprintf(out, "variant,cpus,%s\n", columns);
    for (size_t i = 0; i < results->run_count; i++)
        write(out, &results->runs[i]);
}

bool csv_write(FILE *out, const Results *results, Show show) {
    if (show >= SHOW_ADVICE) {
        (show == SHOW_ADVICE ? write_advice : write_findings)(out, results);
    } else if (show == SHOW_SITES) {
        write_each_run(out, results, "lock,site," COUNTER_COLUMNS, write_sites);
    } else if (show == SHOW_HISTOGRAMS) {
        write_each_run(out, results, "lock,measure,upper_bound,count", write_histograms);
    } else if (show == SHOW_INTERVALS) {
        write_each_run(out, results, "start,elapsed,transactions,lock," COUNTER_COLUMNS,
                       write_intervals);
    } else {
        fprintf(out, "variant,cpus," RUN_COLUMNS "," LOCK_COLUMNS "%s\n",
                results_are_comparison(results) ? RATIO_COLUMNS : "");
        for (size_t i = 0; i < results->run_count; i++)
            write_locks(out, results, &results->runs[i]);
    }
    return true;
}
