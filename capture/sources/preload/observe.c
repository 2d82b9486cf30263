#include "capture/sources/preload/observe.h"

#include <math.h>

#include "capture/sources/preload/blind_spots.h"
#include "capture/sources/preload/import.h"

/* The kernel counts children's time in hundredths of a second, so less than that proves nothing. */
void observe_logs(Observation *observation, Watch *watch, const RecordedWindow *window) {
    const Shared *shared = watch->shared;
    double missing_ns = import_logs(&watch->logs, window, &observation->profile);
    observation->facts.sample_factor = observation->history.thinning;
    observation->facts.work_ns = shared->ns_per_tick / observation->history.thinning;
    double recorded_ns = (double)observation->history.work * shared->ns_per_tick;
    double expected_ns = recorded_ns + missing_ns;
    if (shared->image_count > 0 && missing_ns > fmax(0.1 * expected_ns, 1e7))
        warnings_add_doubt(
            &observation->summary.warnings,
            "%.0f%% of the CPU time is missing from the recording, which has %.3g s of "
            "the %.3g s that the kernel charged, since some processes or threads were not "
            "recorded; run it again with --supervise, which follows Go and static programs too.",
            100 * missing_ns / expected_ns, recorded_ns / 1e9, expected_ns / 1e9);
}

bool observe_the_rest(Observation *observation, const Watch *watch, const RecordedWindow *window,
                      const char *command, Error *error) {
    const Shared *shared = watch->shared;
    History *history = &observation->history;
    Warnings *warnings = &observation->summary.warnings;
    if (shared->image_count > 0 && !observation_check_work(observation, command, error))
        return false;
    observation_set_places(observation, places_in(shared));
    observation->duration_ns = window->recorded_ns;
    observation->facts.end = child_end(&watch->child);
    observation->facts.event_cost = shared->event_cost;
    observation->facts.unseen_ns = (double)cpu_ns_in(&watch->child.usage);
    history->threads_without_start = shared->threads_without_start;
    history->processes_without_start = shared->processes_without_start;
    if (shared->has_unseen_tasks)
        history_doubt(history, (HistoryDoubt){DOUBT_UNSEEN_TASKS, .size = 1});
    warn_of_blind_spots(warnings, command, shared, shared->commits > 0);
    double recorded_ns = (double)history->work * observation->facts.work_ns * history->thinning;
    if (window->left_running > 0 || window->later_ns > fmax(0.1 * recorded_ns, 5e7))
        warnings_add_doubt(warnings,
                           "the command left processes running, whose later work is not recorded; "
                           "keep a daemon in the foreground, and have a script wait for its jobs.");
    return true;
}
