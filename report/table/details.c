/* The tables that look inside one run. */
#include <math.h>

#include "base/layout.h"
#include "report/table/parts.h"

enum { HISTOGRAM_BAR = 40, KIND_WIDTH = 9 };

static void put_counter_heading(FILE *out, const char *first_column) {
    fprintf(out, "%-*s %-9s %11s %11s %11s %11s\n", NAME_WIDTH, first_column, "Kind", "Acquired",
            "Contended", "Held", "Waited");
}

void table_put_kind(FILE *out, const char *kind) {
    fputc(' ', out);
    put_in_column(out, kind ? kind : "-", KIND_WIDTH);
}

static void put_counters(FILE *out, int indent, const char *name, const char *kind,
                         Counters counters, double divisor) {
    put_name(out, indent, name, NAME_WIDTH);
    table_put_kind(out, kind);
    fprintf(out, " %11s %11s %11s %11s\n",
            figure(count_as_number(counters.acquisitions) / divisor, 11).text,
            figure(counters.contentions / divisor, 11).text,
            figure(counters.hold_total / divisor, 11).text,
            figure(counters.wait_total / divisor, 11).text);
}

static void put_run_title(FILE *out, const Run *run, const char *subject, const char *basis) {
    char title[160];
    char place[32] = "";
    if (run->cpus > 0)
        snprintf(place, sizeof place, " on %u CPU%s", run->cpus, plural(run->cpus));
    basis = basis ? basis : run->transactions == UNKNOWN_COUNT ? "in all" : "per transaction";
    snprintf(title, sizeof title, "%s%s, %s; times in steps of %g ns", subject, place, basis,
             run->step_ns);
    put_title(out, title);
}

void table_put_rest(FILE *out, size_t shown, size_t count) {
    if (count > shown)
        fprintf(out, "and %zu more; --show locks lists them all\n", count - shown);
}

static void put_lock(FILE *out, const Run *run, const LockResult *lock) {
    put_counters(out, 0, lock->name, lock->kind, lock->counters, table_divisor(run));
}

void table_put_locks(FILE *out, const Run *run, size_t most) {
    put_run_title(out, run, "Locks", NULL);
    put_counter_heading(out, "Lock");
    for (size_t i = 0; i < run->lock_count && i < most; i++)
        put_lock(out, run, &run->locks[i]);
    table_put_rest(out, most, run->lock_count);
}

static void put_percentile_columns(FILE *out, const Histogram *histogram) {
    bool is_empty = histogram->length == 0 && !histogram->lacks_counts;
    fprintf(out, " %8s %8s %9s",
            figure(is_empty ? NAN : histogram_quantile(histogram, 0.5), 8).text,
            figure(is_empty ? NAN : histogram_quantile(histogram, 0.99), 8).text,
            figure(is_empty ? NAN : histogram_max(histogram), 9).text);
}

static void put_percentiles(FILE *out, const Run *run) {
    fprintf(out, "\n%-*s %8s %8s %9s %8s %8s %9s\n", NAME_WIDTH, "Each hold and wait", "Hold p50",
            "p99", "max", "Wait p50", "p99", "max");
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        put_name(out, 0, lock->name, NAME_WIDTH);
        put_percentile_columns(out, &lock->holds);
        put_percentile_columns(out, &lock->waits);
        fputc('\n', out);
    }
}

static void put_fairness(FILE *out, const Run *run) {
    fprintf(out, "\n%-*s %8s %8s %9s %8s %8s %9s\n", NAME_WIDTH, "Fairness", "Threads", "Fewest",
            "Most", "Jain", "New CPU", "Socket");
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        double acquisitions = (double)lock->counters.acquisitions;
        put_name(out, 0, lock->name, NAME_WIDTH);
        fprintf(out, " %8s %8s %9s %8s %8s %9s\n", figure(lock->spread.threads, 8).text,
                figure(lock->spread.fewest, 8).text, figure(lock->spread.most, 9).text,
                figure(lock->spread.jain_index, 8).text,
                percentage(count_as_number(lock->cpu_changes) / acquisitions).text,
                percentage(count_as_number(lock->socket_changes) / acquisitions).text);
    }
}

static void put_sites(FILE *out, const Run *run) {
    put_run_title(out, run, "Call sites", NULL);
    put_counter_heading(out, "Lock and site");
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        put_lock(out, run, lock);
        for (size_t i = 0; i < lock->site_count; i++)
            put_counters(out, 2, lock->sites[i].name, "", lock->sites[i].counters,
                         table_divisor(run));
    }
}

/* One row for each doubling, as in the study's monitor. */
static void put_histogram(FILE *out, const char *measure, const Histogram *histogram) {
    double samples = (double)histogram_samples(histogram);
    double count = 0;
    for (uint32_t i = 0; i < histogram->length; i++) {
        double bound = histogram_bound(histogram->first + i);
        double doubling = exp2(ceil(log2(bound)));
        count += (double)histogram->counts[i];
        if (bound < doubling && i + 1 < histogram->length)
            continue;
        fprintf(out, "  %-4s up to %11s %13s", measure, figure(doubling, 11).text,
                figure(count, 13).text);
        long bar = lround(count / samples * HISTOGRAM_BAR);
        fputs(bar > 0 ? " " : "", out);
        put_bar(out, 1, samples > 0 ? (int)bar : 0);
        fputc('\n', out);
        count = 0;
    }
}

static void put_histograms(FILE *out, const Run *run) {
    put_run_title(out, run, "Histograms", "as counts");
    for (const LockResult *lock = run->locks; lock < run->locks + run->lock_count; lock++) {
        put_paragraph(out, lock->name);
        put_histogram(out, "hold", &lock->holds);
        put_histogram(out, "wait", &lock->waits);
    }
}

static void put_intervals(FILE *out, const Run *run) {
    put_run_title(out, run, "Intervals", "summed over replications");
    put_counter_heading(out, "Interval and lock");
    for (size_t i = 0; i < run->intervals.count; i++) {
        const Interval *interval = &run->intervals.items[i];
        fprintf(out, "from %s: %s transaction%s\n", figure(interval->start, 19).text,
                figure(count_as_number(interval->transactions), 15).text,
                plural((double)interval->transactions));
        for (size_t k = 0; k < interval->lock_count; k++)
            put_counters(out, 2, interval->locks[k].name, "", interval->locks[k].counters, 1);
    }
}

void table_put_details(FILE *out, const Run *run, Show show) {
    if (show == SHOW_SITES) {
        put_sites(out, run);
    } else if (show == SHOW_HISTOGRAMS) {
        put_histograms(out, run);
    } else if (show == SHOW_INTERVALS) {
        put_intervals(out, run);
    } else {
        table_put_locks(out, run, run->lock_count);
        put_percentiles(out, run);
        put_fairness(out, run);
    }
}
