#include "analysis/advice/ranking.h"

#include <string.h>

#include "results/limit_text.h"

/* A removal leaves the work that was under the lock, so a shorter hold may beat it. */
static bool is_false_bound(AdviceList list, const Advice *bound) {
    for (const Advice *other = list.items; other < list.items + list.count; other++)
        if (bound->is_upper_bound && other->gain > bound->gain &&
            strcmp(other->lock, bound->lock) == 0)
            return true;
    return false;
}

bool rank_changes(AdviceList list, bool keeps_failures, Results *results) {
    Advice *ranked = results->advice = ARENA_NEW(&results->arena, Advice, list.count);
    for (const Advice *advice = list.items; ranked && advice < list.items + list.count; advice++) {
        if (is_false_bound(list, advice) ||
            !(advice_is_worthwhile(advice) || (keeps_failures && advice_is_for_row(advice))))
            continue;
        size_t place = results->advice_count++;
        for (; place > 0 && ranked[place - 1].gain < advice->gain; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = *advice;
    }
    results->has_advice = true;
    return ranked != NULL;
}

static bool eases_limit(const Advice *advice, Limit limit) {
    return advice_is_for_row(advice) &&
           (strcmp(advice->lock, limit.name) == 0 || strcmp(advice->lock, EVERY_LOCK) == 0);
}

/* Easing it gains a fair part of what the best change does. */
static bool is_borne_out(const Results *results, Limit limit) {
    for (size_t i = 0; i < results->advice_count; i++)
        if (advice_is_worthwhile(&results->advice[i]) && eases_limit(&results->advice[i], limit) &&
            3 * (results->advice[i].gain - 1) > results->advice->gain - 1)
            return true;
    return false;
}

static void blame(Limit *limit, const Advice *best) {
    LimitCause cause = advice_is(best, ADVICE_FOR_LOCK)     ? LIMIT_LOCK
                       : advice_is(best, ADVICE_FOR_LINE)   ? LIMIT_LINE
                       : advice_is(best, ADVICE_FOR_MEMORY) ? LIMIT_MEMORY
                                                            : LIMIT_THREAD;
    limit->cause = LIMIT_CAUSES[cause];
    limit->name = advice_is_for_row(best) ? best->lock
                  : cause == LIMIT_THREAD ? limit->runner
                                          : NULL;
    limit->where = NULL;
}

/* The critical path only suggests a lock, and the replays put that to the test. */
bool reconcile_limit(Results *results) {
    Run *run = &results->runs[curve_from(results, 0).count - 1];
    Limit *limit = &run->limit;
    const Advice *best = results->advice;
    if (limit_is_row(*limit) && !is_borne_out(results, *limit) && results->advice_count > 0 &&
        advice_is_worthwhile(best) && strcmp(best->lock, EVERY_LOCK) != 0)
        blame(limit, best);
    if (limit_is(*limit, LIMIT_TOO_FEW_THREADS) && results->serial_count > 0 &&
        results->serial->is_uneven && run->threads >= NEARLY_LINEAR * run->cpus)
        blame(limit, best); /* it has threads enough, but most of them finish early */
    if (!limit_is(*limit, LIMIT_THREAD) || !results_main_routine(results))
        return true;
    const char *name = results->serial[0].name;
    const char *place = strstr(name, " (");
    limit->where = place ? arena_format(&results->arena, "%.*s", (int)(place - name), name) : name;
    return limit->where != NULL;
}
