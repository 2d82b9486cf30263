#include "analysis/predict/predict.h"

#include "analysis/advice/advise.h"
#include "analysis/predict/confidence.h"

/* Results that are not whole stand as they are, but cannot be vouched for. */
static bool note_interruption(const Scenario *scenario, Results *results) {
    return scenario->doubts.count == 0 || results->range.most > 0 ||
           results_add_doubt(results, CANNOT_TELL ": it was interrupted before it had weighed the "
                                                  "recording's doubts; let it run to its end.");
}

bool sweep_and_judge(const Scenario *scenario, SweepOptions options, Results *results,
                     Error *error) {
    if (!sweep_run(scenario, options, results, error))
        return false;
    if ((!results->is_partial && judge_doubts(scenario, options, results, error)) ||
        (sweep_is_interrupted(options) && note_interruption(scenario, results)))
        return true;
    results_free(results);
    return false;
}

bool predict_from(const Scenario *scenario, SweepOptions options, void (*on_stage)(const char *),
                  Results *results, Error *error) {
    if (!sweep_and_judge(scenario, options, results, error))
        return false;
    on_stage("Trying changes");
    if (results->is_partial || results_are_of_failure(results) ||
        advise(scenario, options, ADVICE_QUICK, results, error) ||
        (sweep_is_interrupted(options) &&
         results_warn(results, "The search for advice was interrupted.")))
        return true;
    results_free(results);
    return false;
}
