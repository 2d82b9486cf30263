/* Version 0.4's layout. Its times are microseconds, with two decimals. */
#include <string.h>

#include "base/layout.h"
#include "base/limits.h"
#include "base/text.h"
#include "results/formats/lock_stat.h"

enum { NAME_COLUMNS = 40, FIGURE_COLUMNS = 14, FIGURES = 12 };

static void put_rule(FILE *out, int indent, char mark, int length) {
    fprintf(out, "%*s", indent, "");
    while (length-- > 0)
        fputc(mark, out);
    fputc('\n', out);
}

static void put_whole_rule(FILE *out, char mark) {
    put_rule(out, 0, mark, NAME_COLUMNS + 1 + FIGURES * (FIGURE_COLUMNS + 1));
}

static void put_heading(FILE *out) {
    static const char *const titles[FIGURES] = {"con-bounces",  "contentions",    "waittime-min",
                                                "waittime-max", "waittime-total", "waittime-avg",
                                                "acq-bounces",  "acquisitions",   "holdtime-min",
                                                "holdtime-max", "holdtime-total", "holdtime-avg"};
    fputs("lock_stat version 0.4\n", out);
    put_whole_rule(out, '-');
    fprintf(out, "%*s", NAME_COLUMNS, "class name");
    for (size_t i = 0; i < FIGURES; i++)
        fprintf(out, " %*s", FIGURE_COLUMNS, titles[i]);
    fputc('\n', out);
    put_whole_rule(out, '-');
    fputc('\n', out);
}

static int padding_for(const char *name) {
    return strlen(name) < NAME_COLUMNS ? NAME_COLUMNS - (int)strlen(name) : 0;
}

static void put_class(FILE *out, const char *name) {
    fprintf(out, "%*s", padding_for(name), "");
    put_printable(out, name);
}

/* The layout has no way to say "unknown". */
static void put_figure(FILE *out, double figure, int decimals) {
    fprintf(out, " %*.*f", FIGURE_COLUMNS, decimals, isfinite(figure) ? figure : 0);
}

static void put_half(FILE *out, uint64_t bounces, double count, const Histogram *histogram,
                     double total, double step_us) {
    put_figure(out, count_as_number(bounces), 0);
    put_figure(out, count, 0);
    put_figure(out, histogram_min(histogram) * step_us, 2);
    put_figure(out, histogram_max(histogram) * step_us, 2);
    put_figure(out, total * step_us, 2);
    put_figure(out, total * step_us / count, 2);
}

static void put_site(FILE *out, const char *lock, const char *site, double contentions,
                     bool *is_first) {
    if (!(contentions >= 0.5))
        return;
    if (*is_first)
        put_rule(out, padding_for(lock), '-', NAME_COLUMNS - padding_for(lock));
    *is_first = false;
    put_class(out, lock);
    put_figure(out, contentions, 0);
    fputs("          [<0000000000000000>] ", out);
    put_printable(out, site);
    fputc('\n', out);
}

static void put_row(FILE *out, const LockResult *lock, double step_us) {
    Counters counters = lock->counters;
    put_class(out, lock->name);
    fputc(':', out);
    put_half(out, lock->contended_cpu_changes, counters.contentions, &lock->waits,
             counters.wait_total, step_us);
    put_half(out, lock->cpu_changes, count_as_number(counters.acquisitions), &lock->holds,
             counters.hold_total, step_us);
    fputc('\n', out);
}

static void put_sites(FILE *out, const LockResult *lock, const char *class) {
    bool has_no_waiters = true;
    for (size_t i = 0; i < lock->site_count; i++)
        put_site(out, class, lock->sites[i].name, lock->sites[i].counters.contentions,
                 &has_no_waiters);
    if (has_no_waiters)
        return;
    bool has_no_holders = true;
    for (size_t i = 0; i < lock->blocked_by.count; i++)
        put_site(out, class, lock->blocked_by.items[i].name, lock->blocked_by.items[i].amount,
                 &has_no_holders);
    fputc('\n', out);
    put_whole_rule(out, '.');
    fputc('\n', out);
}

/* The other row of a class that has both, if the readers' has no sites of its own. */
static const LockResult *other_half(const Run *run, const LockResult *lock) {
    char name[MAX_NAME_BYTES + 1];
    bool is_readers = matches_pattern("*-R", lock->name);
    if (!is_readers && !matches_pattern("*-W", lock->name))
        return NULL;
    snprintf(name, sizeof name, "%.*s%c", (int)strlen(lock->name) - 1, lock->name,
             is_readers ? 'W' : 'R');
    const LockResult *other = run_find_lock(run, name);
    bool is_pair = other && run_find_lock(run, lock->name) == lock &&
                   (is_readers ? lock : other)->site_count == 0;
    return is_pair ? other : NULL;
}

static void put_lock(FILE *out, const Run *run, const LockResult *lock) {
    const LockResult *other = other_half(run, lock);
    if (other && other < lock)
        return;
    const LockResult *first = other && matches_pattern("*-R", lock->name) ? other : lock;
    char class[MAX_NAME_BYTES + 1];
    snprintf(class, sizeof class, "%.*s", (int)strlen(lock->name) - (other ? 2 : 0), lock->name);
    put_row(out, first, run->step_ns / 1000);
    if (other)
        put_row(out, first == lock ? other : lock, run->step_ns / 1000);
    put_sites(out, first, class);
}

const Run *lock_stat_run(const Results *results) {
    return results->run_count > 0 ? curve_last(curve_from(results, 0)) : NULL;
}

void lock_stat_write(FILE *out, const Results *results) {
    const Run *run = lock_stat_run(results);
    put_heading(out);
    for (size_t i = 0; run && i < run->lock_count; i++)
        put_lock(out, run, &run->locks[i]);
}
