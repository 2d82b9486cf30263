#include "capture/observation/observation.h"

#include <math.h>

#include "capture/history/instruction_trace.h"
#include "capture/history/thinning.h"
#include "capture/launch/calibrate.h"
#include "capture/names/naming.h"
#include "capture/patterns/resolve.h"

void observation_init(Observation *observation, CostRange costs) {
    *observation = (Observation){.facts = {.costs = costs, .sample_factor = 1}};
    History *history = &observation->history;
    history_init(history);
    observation->profile = (Profile){history, .symbols.arena = &history->arena};
}

void observation_set_places(Observation *observation, ProgramPlaces places) {
    observation->places = places;
    observation->profile.symbols.paths = places.modules;
}

bool observation_check_work(const Observation *observation, const char *command, Error *error) {
    return observation->history.threads.count > 1 || observation->history.has_failed ||
           FAIL(error, ERROR_INPUT,
                "%s: nothing was recorded, since it did no work in the window; see that "
                "--delay and --duration fall within its load",
                command);
}

/* Returns false if memory runs out. */
static bool make_sense(Observation *observation, ProgramNames *names) {
    History *history = &observation->history;
    Profile *profile = &observation->profile;
    profile_sort(profile);
    mark_hidden_locks(profile);
    if (!history_resolve(history))
        return false;
    if (history->is_deep)
        overlap_fetches(history, observation->facts.work_ns);
    if (history->is_deep && observation->facts.sample_factor > 1)
        thin_sample(history);
    if (!history->has_kernel && !name_history(history, &observation->places, names))
        return false;
    if (history->thinning > 1)
        find_unsampled_rows(history);
    if (history->is_sampled) {
        find_sharing(profile);
        name_routines(profile);
        measure_traffic(profile);
        spread_samples(profile);
        doubt_what_samples_show(profile);
    }
    return !history->has_failed;
}

/* Measuring the bandwidth takes a moment, so it is only done if that may matter. */
static void describe_memory(const History *history, CostRange *costs) {
    enum { LEAST_BYTES_A_SECOND = 2000000000 };
    double most = 0;
    for (const Flow *flow = history->flows.items;
         flow < history->flows.items + history->flows.count; flow++) {
        double rate = flow->rate;
        for (uint32_t i = 0; i < flow->reuse_count; i++)
            rate += history->reuses.items[flow->first_reuse + i].rate;
        most = fmax(most, rate);
    }
    if (1e9 * most > LEAST_BYTES_A_SECOND)
        calibrate_memory(&costs->usual);
    else if (history->is_sampled || history->is_deep)
        costs->usual.cache_size = host_cache_bytes();
}

bool observation_write(Observation *observation, FILE *out, Error *error) {
    History *history = &observation->history;
    CaptureSummary *summary = &observation->summary;
    ProgramNames names = {.sites = observation->facts.sites};
    if (!make_sense(observation, &names))
        return FAIL_NO_MEMORY(error);
    warnings_add_for_history(&summary->warnings, history, &observation->facts.costs.usual,
                             observation->duration_ns);
    warn_of_stripped_module(&summary->warnings, &names);
    observation->facts.sites = names.sites;
    describe_memory(history, &observation->facts.costs);
    if (observation->facts.spool)
        return write_instruction_trace(history, observation->facts, out, summary, error);
    return write_lock_trace(history, observation->facts, out, summary, error);
}

void observation_free(Observation *observation) {
    profile_free(&observation->profile);
    history_free(&observation->history);
    warnings_free(&observation->summary.warnings);
}
