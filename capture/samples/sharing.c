/* Finds the lines that threads share and the locks that they hide, and puts them in the history. */
#include <math.h>

#include "capture/samples/survey.h"

/* A burst's time is estimated as if every access hit. A far line may add this much, where a few
 * misses overlap, so the usual time is the geometric mean of the two. */
static const double MISS_NS = 30;

/* The factor by which the estimate is out on tight loops: see docs/accuracy.md. */
static const double ESTIMATE_ERROR = 1.3;

/* A shorter burst got stuck at once, and says nothing of rates. */
static const double SHORTEST_BURST_NS = 20;

static void list_bursts(Survey *survey) {
    History *history = survey->history;
    FOR_EACH_SAMPLE (sample, survey->profile) {
        if (!(sample->taken->burst_ns >= SHORTEST_BURST_NS))
            continue;
        SeenBurst burst = {sample,
                           .seen = ARENA_NEW(&survey->arena, SeenAccess, sample->access_count)};
        history->has_failed |= !burst.seen;
        PUSH_OR_FAIL(history, survey->bursts, burst);
        PUSH_OR_FAIL(history, history->bursts, (BurstPlace){sample->thread, sample->at_work});
    }
}

static double slowness_of(const SeenBurst *burst) {
    return sqrt(1 + burst->far_lines * MISS_NS / burst->sample->taken->burst_ns);
}

/* A thread's time in the kernel thins its accesses out. */
static void stretch_bursts(Survey *survey) {
    History *history = survey->history;
    double *user_ns = ARENA_NEW(&survey->arena, double, history->threads.count);
    double *all_ns = ARENA_NEW(&survey->arena, double, history->threads.count);
    if ((history->has_failed |= !user_ns || !all_ns))
        return;
    FOR_EACH_SAMPLE (sample, survey->profile) {
        user_ns[sample->thread] += sample->taken->user_ns;
        all_ns[sample->thread] += sample_ns(sample);
    }
    FOR_EACH_BURST (burst, survey)
        burst->stretch = slowness_of(burst) * (all_ns[burst->sample->thread] + 1) /
                         (user_ns[burst->sample->thread] + 1);
}

static void doubt_rates(Survey *survey) {
    History *history = survey->history;
    double slowness = 0;
    double steps = 0;
    FOR_EACH_BURST (burst, survey) {
        for (size_t i = 0; i < history->strands.count; i++) {
            double count = history->strands.items[i].snippets[burst - survey->bursts.items].count;
            slowness += count * log(slowness_of(burst));
            steps += count;
        }
    }
    if (steps > 0)
        history_doubt(history,
                      (HistoryDoubt){DOUBT_SAMPLED_RATE,
                                     .size = exp(hypot(log(ESTIMATE_ERROR), slowness / steps))});
}

void find_sharing(Profile *profile) {
    static void (*const steps[])(Survey *) = {list_bursts,    survey_locks, survey_lines,
                                              stretch_bursts, make_strands, doubt_rates};
    Survey survey = {profile, .history = profile->history};
    for (size_t i = 0;
         i < COUNT_OF(steps) && !survey.history->has_failed && (i == 0 || survey.bursts.count > 0);
         i++)
        steps[i](&survey);
    free(survey.bursts.items);
    free(survey.locks.items);
    free(survey.lines.items);
    free(survey.place_names.items);
    number_map_free(&survey.named_places);
    number_map_free(&survey.lock_places);
    arena_free(&survey.arena);
}
