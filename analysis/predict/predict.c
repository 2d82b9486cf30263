#include "analysis/predict/predict.h"

#include "analysis/advice/advise.h"
#include "analysis/predict/reality.h"

bool predict_from(const Scenario *scenario, SweepOptions options, void (*on_stage)(const char *),
                  Results *results, Error *error) {
    if (!sweep_run(scenario, options, results, error))
        return false;
    on_stage("Trying changes");
    if (results->is_partial || results_are_of_failure(results) ||
        (add_speedup_range(scenario, options, results, error) &&
         advise(scenario, options, ADVICE_QUICK, results, error)) ||
        (*options.interrupt && results_warn(results, "The search for advice was interrupted.")))
        return true;
    results_free(results);
    return false;
}
