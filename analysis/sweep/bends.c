#include "analysis/sweep/bends.h"

#include <math.h>

#include "results/limit_text.h"

/* How far the curve may lie from the line between two of its points, as a share. */
static const double TOLERANCE = 0.05;

/* The count at which it peaks, or meets its limit, is found to within this ratio. */
static const double FINEST_RATIO = 1.2;

void bends_choose_first(const Experiment *experiments, size_t count, bool *is_chosen) {
    for (size_t i = 0; i < count; i++) {
        uint32_t cpus = experiments[i].cpus;
        is_chosen[i] = i == 0 || i + 1 == count || (cpus & (cpus - 1)) == 0;
    }
}

static double width(const Run *from, const Run *to) {
    return log((double)to->cpus / from->cpus);
}

static double slope(const Run *from, const Run *to) {
    return log(to->throughput / from->throughput) / width(from, to);
}

/* Four points in a row, of which the outer two may be NULL. A change of slope at either end could
 * be a corner in the middle. */
static bool leaves_much_open(const Run *before, const Run *from, const Run *to, const Run *after) {
    double own = slope(from, to);
    double turn_before = before ? slope(before, from) - own : 0;
    double turn_after = after ? own - slope(to, after) : 0;
    bool gains_limit = !run_has_limit(from) && run_has_limit(to);
    if (width(from, to) < log(FINEST_RATIO))
        return false;
    return gains_limit ||
           fmax(fabs(turn_before), fabs(turn_after)) * width(from, to) / 4 > TOLERANCE;
}

static const Run *next_run(const Run *run, const Run *end) {
    while (++run < end)
        if (run->replications > 0)
            return run;
    return NULL;
}

bool bends_choose_more(const Run *runs, size_t count, bool *is_chosen) {
    bool has_marked = false;
    const Run *before = NULL;
    for (const Run *from = runs, *to; (to = next_run(from, runs + count));
         before = from, from = to) {
        if (to - from > 1 && leaves_much_open(before, from, to, next_run(to, runs + count)))
            has_marked = is_chosen[(from - runs + (to - runs)) / 2] = true;
    }
    return has_marked;
}
