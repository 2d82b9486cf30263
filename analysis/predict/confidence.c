#include "analysis/predict/confidence.h"

#include "analysis/predict/readings.h"
#include "base/layout.h"

/* A range is too wide if its most is over this many times its least, and over this speed-up. */
static const double WIDEST_USEFUL_RANGE = 2;

/* The ratio up to which a real run, which is noisy, agrees with a prediction. */
static const double WIDEST_SAME_CHECK = 1.33;

static double width_of(SpeedupRange range) {
    return range.most / range.least;
}

/* NULL if it is the host's own costs that vary most. */
static bool find_widest(Replays *replays, const Doubt **widest) {
    const Doubts *doubts = &replays->trials.scenario->doubts;
    SpeedupRange range;
    if (!replay_range(replays, NULL, 0, true, &range))
        return false;
    double most = width_of(range);
    for (const Doubt *doubt = doubts->items; doubt < doubts->items + doubts->count; doubt++) {
        if (!replay_range(replays, doubt, 1, false, &range))
            return false;
        *widest = width_of(range) > most ? doubt : *widest;
        most = fmax(most, width_of(range));
    }
    return true;
}

static const char *reason_for(const Doubt *doubt, Arena *arena) {
    if (!doubt)
        return "the costs between this machine's CPUs vary from moment to moment";
    const char *reason = DOUBT_TRAITS[doubt->kind].reason;
    const char *place = doubt->place ? arena_format(arena, " (%s)", doubt->place) : "";
    if (!place)
        return NULL;
    if (doubt_is_factor(*doubt) || doubt->kind == DOUBT_FEW_SAMPLES)
        return arena_format(arena, "%s%s", reason, place);
    return arena_format(arena, "for %s of the time %s%s", percentage(fmin(doubt->size, 1)).text,
                        reason, place);
}

/* Only a command that ends by itself can be timed as a whole. */
static const char *next_step_for(const Doubt *doubt, const Program *recording) {
    if (!doubt)
        return "choose a machine with --machine";
    const DoubtTraits *traits = &DOUBT_TRAITS[doubt->kind];
    bool is_whole = !recording->is_server && recording->command.how == ENDING_EXITED;
    if (traits->next == TRY_OWN_STEP)
        return traits->own_step;
    if (traits->next == TRY_DEEP && !recording->is_deep)
        return is_whole ? "run it again with --deep --rerun to find out"
                        : "run it again with --deep to find out";
    return is_whole ? "run smpsim predict --check to measure it on the CPUs that you have"
                    : "use taskset to measure its rate on the CPUs that you have";
}

static bool explain_range(Replays *replays, Results *results) {
    const Doubt *widest = NULL;
    if (!find_widest(replays, &widest))
        return false;
    SpeedupRange *range = &results->range;
    if (!(range->cause = reason_for(widest, &results->arena)))
        return FAIL_NO_MEMORY(replays->trials.error);
    bool is_too_wide = width_of(*range) > WIDEST_USEFUL_RANGE &&
                       range->most * replays->from_cpus > WIDEST_USEFUL_RANGE;
    return !is_too_wide ||
           results_add_doubt(results, arena_format(&results->arena,
                                                   CANNOT_TELL
                                                   ": its speed-up on %u CPUs lies between %sx and "
                                                   "%sx, since %s; %s.",
                                                   replays->to_cpus, figure(range->least, 9).text,
                                                   figure(range->most, 9).text, range->cause,
                                                   next_step_for(widest, replays->recording))) ||
           FAIL_NO_MEMORY(replays->trials.error);
}

/* A doubt that has no size is low by itself, and no range would hold. */
bool judge_doubts(const Scenario *scenario, SweepOptions options, Results *results, Error *error) {
    const Experiment *first = scenario->experiments.items;
    const Experiment *last = &first[scenario_base_count(scenario) - 1];
    if (!scenario->has_recording || results_doubt(results) || last->cpus == 1)
        return true;
    Replays replays;
    bool is_judged = replays_init(&replays, scenario, options, first < last ? first->cpus : 1,
                                  last->cpus, results, error) &&
                     replay_range(&replays, scenario->doubts.items, scenario->doubts.count, true,
                                  &results->range) &&
                     (!range_is_wide(results->range) || explain_range(&replays, results));
    replays_free(&replays);
    return is_judged;
}

static bool doubt_if_far_out(Results *results, SpeedupRange range) {
    RealityCheck check = results->check;
    if (fmax(check.measured / range.most, range.least / check.measured) < WIDEST_SAME_CHECK)
        return true;
    return results_add_doubt(
        results,
        arena_format(&results->arena,
                     CANNOT_TELL ": its prediction for this machine's %u CPUs is far from what "
                                 "they measured; if the machine was idle, look for cache lines "
                                 "that threads share, with --deep or perf c2c.",
                     check.cpus));
}

bool judge_by_real_run(const Scenario *scenario, SweepOptions options, RealityCheck check,
                       Results *results, Error *error) {
    Replays replays;
    SpeedupRange range;
    bool is_judged =
        replays_init(&replays, scenario, options, 1, check.cpus, results, error) &&
        replay_range(&replays, scenario->doubts.items, scenario->doubts.count, true, &range);
    if (is_judged) {
        check.predicted = replays.usual;
        results->check = check;
        is_judged = doubt_if_far_out(results, range) || FAIL_NO_MEMORY(error);
    }
    replays_free(&replays);
    return is_judged;
}
