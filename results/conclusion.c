#include "results/conclusion.h"

#include <string.h>

#include "results/limit_text.h"

/* Partial results may lack the run that speed-ups are relative to. */
void results_set_speedups(Results *results) {
    for (size_t i = 0; i < results->run_count; i++)
        results->runs[i].speedup = results->runs[i].throughput / results->runs[0].throughput;
}

static bool warn_of(Results *results, RunFlaw flaw, const char *warning) {
    const Run *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < results->run_count; i++)
        if ((results->runs[i].flaws & flaw) && count++ == 0)
            first = &results->runs[i];
    /* The test of drift has about one false alarm in a hundred runs. */
    size_t by_chance = flaw == FLAW_UNSETTLED ? results->run_count / 100 : 0;
    return !first || count <= by_chance ||
           results_warn(results, "In %zu of %zu runs, first in %s on %u CPU%s, %s", count,
                        results->run_count, first->variant, first->cpus,
                        first->cpus == 1 ? "" : "s", warning);
}

/* A run is judged beside its variant's run on one CPU, or else by how much of its time is work. */
static void clear_limits(Results *results) {
    const Run *first = results->runs;
    for (Run *run = results->runs; run < results->runs + results->run_count; run++) {
        first = strcmp(run->variant, first->variant) == 0 ? first : run;
        double gain = first->cpus == 1 ? run->throughput / first->throughput
                                       : run->cpu_time[ACTIVITY_WORK] / run->elapsed;
        bool counts_stalls = first->cpus != 1 && limit_is(run->limit, LIMIT_MEMORY);
        if (run->limit.cause && !counts_stalls && gain >= NEARLY_LINEAR * run->cpus)
            run->limit = (Limit){.cause = LIMIT_CAUSES[LIMIT_NONE]};
    }
}

static void drop_idle_hint(Results *results) {
    bool would_help = false;
    for (const Run *run = results->runs; run < results->runs + results->run_count; run++)
        would_help |= run->threads < run->cpus &&
                      (!run_has_limit(run) || limit_is(run->limit, LIMIT_TOO_FEW_THREADS));
    size_t kept = 0;
    for (size_t i = 0; i < results->note_count; i++)
        if (would_help ||
            strncmp(results->notes[i].text, FEW_THREADS_OPENING, strlen(FEW_THREADS_OPENING)) != 0)
            results->notes[kept++] = results->notes[i];
    results->note_count = kept;
}

bool results_conclude(Results *results) {
    results_set_speedups(results);
    clear_limits(results);
    drop_idle_hint(results);
    return warn_of(results, FLAW_STRAGGLERS,
                   "threads finished hardly any transactions or were left in long waits. Either "
                   "they starve, or the run is too short to trust: raise run.transactions.") &&
           warn_of(results, FLAW_UNSETTLED,
                   "the throughput differed between the two halves of each replication, so the run "
                   "is too short to have settled: raise run.warmup or run.transactions.") &&
           warn_of(results, FLAW_IMPRECISE,
                   "the interval was still wider than run.precision at the cap, "
                   "run.max_replications: raise that, or run.transactions.");
}
