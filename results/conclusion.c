#include "results/conclusion.h"

#include <string.h>

/* Partial results may lack the run that speed-ups are relative to. */
void results_set_speedups(Results *results) {
    for (size_t i = 0; i < results->run_count; i++)
        results->runs[i].speedup = results->runs[i].throughput / results->runs[0].throughput;
}

static bool warn_of(Results *results, Doubt doubt, const char *warning) {
    const Run *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < results->run_count; i++)
        if ((results->runs[i].doubts & doubt) && count++ == 0)
            first = &results->runs[i];
    return !first || results_warn(results, "In %zu of %zu runs, first in %s on %u CPU%s, %s", count,
                                  results->run_count, first->variant, first->cpus,
                                  first->cpus == 1 ? "" : "s", warning);
}

bool results_conclude(Results *results) {
    results_set_speedups(results);
    return warn_of(results, DOUBT_STRAGGLERS,
                   "threads finished hardly any transactions or were left in long waits. Either "
                   "they starve, or the run is too short to trust: raise run.transactions.") &&
           warn_of(results, DOUBT_UNSETTLED,
                   "the throughput differed between the two halves of each replication, so the run "
                   "is too short to have settled: raise run.warmup or run.transactions.") &&
           warn_of(results, DOUBT_IMPRECISE,
                   "the interval was still wider than run.precision at the cap, "
                   "run.max_replications: raise that, or run.transactions.");
}
