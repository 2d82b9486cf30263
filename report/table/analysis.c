/* The study's Table 1, and who takes each lock under what. */
#include <string.h>

#include "base/layout.h"
#include "report/table/parts.h"
#include "report/verdict.h"

enum { MOST_COLUMNS = 3, MOST_CALLERS = 4 };

typedef struct {
    size_t places[MOST_COLUMNS]; /* in each model's curve */
    size_t count;
} Columns;

/* The study's own three, or the nearest to them in proportion. */
static Columns choose_columns(Curve curve) {
    Columns columns = {0};
    uint32_t most = curve_last(curve)->cpus;
    const uint32_t wanted[MOST_COLUMNS] = {most / 8, most / 2, most};
    for (size_t i = 0; i < curve.count && columns.count < MOST_COLUMNS; i++)
        if (curve.count - i <= MOST_COLUMNS - columns.count ||
            curve.runs[i].cpus >= wanted[columns.count])
            columns.places[columns.count++] = i;
    return columns;
}

/* The trace's locks, in the order of the waits that theory expects on the most CPUs. */
static const LockResult *lock_ranked(const Results *results, size_t rank) {
    const Run *trace = &results->runs[0];
    const Run *last = &results->runs[results->run_count - 1];
    const LockResult *lock =
        last->lock_count == trace->lock_count ? run_find_lock(trace, last->locks[rank].name) : NULL;
    return lock ? lock : &trace->locks[rank];
}

static void put_holdings(FILE *out, const Results *results, size_t most) {
    const Run *trace = &results->runs[0];
    put_title(out, "Per transaction");
    fprintf(out, "%-*s %-9s %11s %11s %11s %11s\n", NAME_WIDTH, "Lock", "Kind", "Acquired", "Held",
            "Share held", "Mean hold");
    for (size_t i = 0; i < most; i++) {
        const LockResult *lock = lock_ranked(results, i);
        double acquisitions = count_as_number(lock->counters.acquisitions);
        put_name(out, 0, lock->name, NAME_WIDTH);
        table_put_kind(out, lock->kind);
        fprintf(out, " %11s %11s %11s %11s\n", figure(acquisitions / table_divisor(trace), 11).text,
                figure(lock->counters.hold_total / table_divisor(trace), 11).text,
                percentage(lock->counters.hold_total / trace->elapsed).text,
                figure(lock->counters.hold_total / acquisitions, 11).text);
    }
    table_put_rest(out, most, trace->lock_count);
}

static void put_added_steps(FILE *out, const char *name, Curve curve, Columns columns) {
    for (size_t i = 0; i < MOST_COLUMNS; i++) {
        const Run *run = i < columns.count && columns.places[i] < curve.count
                             ? &curve.runs[columns.places[i]]
                             : NULL;
        const LockResult *lock = run && name ? run_find_lock(run, name) : NULL;
        double shown = lock           ? lock->counters.wait_total / table_divisor(run)
                       : run && !name ? (double)run->cpus
                                      : NAN;
        fprintf(out, " %8s", run ? figure(shown, 8).text : "");
    }
}

static void put_predictions(FILE *out, const Results *results, Columns columns, size_t most) {
    Curve exponential = curve_from(results, 1);
    Curve constant = curve_from(results, results->run_count - exponential.count);
    put_title(out, "\nSteps that contention adds to a transaction, in theory");
    fprintf(out, "%-*s   %-26s %s\n", NAME_WIDTH, "", "Exponential holds", "Constant holds");
    for (size_t i = 0; i <= most; i++) {
        const char *name = i > 0 ? lock_ranked(results, i - 1)->name : NULL;
        put_name(out, 0, name ? name : "CPUs", NAME_WIDTH);
        put_added_steps(out, name, exponential, columns);
        put_added_steps(out, name, constant, columns);
        fputc('\n', out);
    }
}

static void put_relation(FILE *out, const char *relation, const char *name, double share) {
    if (strcmp(name, UNKNOWN_ROUTINE) == 0)
        return;
    fprintf(out, "  %-12s %5s  ", relation, percentage(share).text);
    put_rest_of_line(out, name, 22);
    fputc('\n', out);
}

static void put_relations(FILE *out, const LockResult *lock, size_t most) {
    double acquisitions = count_as_number(lock->counters.acquisitions);
    bool has_callers = lock->site_count > 1 ||
                       (lock->site_count == 1 && strcmp(lock->sites[0].name, UNKNOWN_ROUTINE) != 0);
    if (has_callers || lock->nested_in.count > 0)
        put_paragraph(out, lock->name);
    for (size_t i = 0; i < lock->site_count && i < most; i++)
        put_relation(out, "acquired by", lock->sites[i].name,
                     count_as_number(lock->sites[i].counters.acquisitions) / acquisitions);
    for (size_t i = 0; i < lock->released_by.count && i < most; i++)
        put_relation(out, "released by", lock->released_by.items[i].name,
                     lock->released_by.items[i].amount / acquisitions);
    for (size_t i = 0; i < lock->nested_in.count && i < most; i++)
        put_relation(out, "nested in", lock->nested_in.items[i].name,
                     lock->nested_in.items[i].amount);
    if (lock->site_count > most || lock->released_by.count > most || lock->nested_in.count > most)
        fputs("  and more; --show locks lists them all\n", out);
}

void table_put_analysis(FILE *out, const Results *results, Show show) {
    const Run *trace = &results->runs[0];
    if (trace->lock_count == 0)
        return;
    if (show != SHOW_SUMMARY && show != SHOW_LOCKS) {
        table_put_details(out, trace, show);
        fputc('\n', out);
        return;
    }
    bool is_cut = show == SHOW_SUMMARY && trace->lock_count > MOST_LOCKS_IN_SUMMARY;
    size_t most = is_cut ? MOST_LOCKS_IN_SUMMARY : trace->lock_count;
    put_holdings(out, results, most);
    if (results->run_count > 1)
        put_predictions(out, results, choose_columns(curve_from(results, 1)), most);
    put_title(out, "\nCallers and nesting, as shares of each lock's acquisitions");
    for (size_t i = 0; i < most; i++)
        put_relations(out, lock_ranked(results, i), show == SHOW_SUMMARY ? MOST_CALLERS : SIZE_MAX);
    fputc('\n', out);
}
