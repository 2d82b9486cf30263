#include "capture/sources/preload/export.h"

#include <math.h>

#include "capture/history/lock_trace.h"
#include "capture/history/thinning.h"
#include "capture/names/naming.h"
#include "capture/patterns/resolve.h"
#include "capture/sources/preload/blind_spots.h"
#include "capture/sources/preload/import.h"

typedef struct {
    Watch *watch;
    const RecordingFacts *facts;
    History history;
    ProgramNames names;
    Profile profile;
    double sample_factor;
    double scale;      /* from the recorded time to the trace's */
    double missing_ns; /* of work */
} Exporter;

static void take_traced_facts(History *history, const TracedRun *traced) {
    FOR_EACH_THREAD (thread, history) {
        HistoryThread *own = thread_at(history, thread);
        uint32_t number = number_map_find(&traced->ids, (uint64_t)own->id);
        if (number != NO_NUMBER && thread_may_be_awaited(history, own))
            own->busiest_routine = traced->busiest_routines[number];
    }
}

/* The kernel counts children's time in hundredths of a second, so less than that proves nothing. */
static void warn_of_missing_time(const Exporter *exporter, double written_ns, Warnings *warnings) {
    const RecordedWindow *window = &exporter->facts->window;
    double expected_ns = written_ns + exporter->missing_ns;
    if (exporter->watch->shared->image_count > 0 &&
        exporter->missing_ns > fmax(0.1 * expected_ns, 1e7))
        warnings_add_doubt(
            warnings,
            "%.0f%% of the CPU time is missing from the recording, which has %.3g s of "
            "the %.3g s that the kernel charged, since some processes or threads were not "
            "recorded; run the program that does the work under smpsim directly.",
            100 * exporter->missing_ns / expected_ns, written_ns / 1e9, expected_ns / 1e9);
    if (window->left_running > 0 || window->later_ns > fmax(0.1 * expected_ns, 5e7))
        warnings_add_doubt(warnings,
                           "the command left processes running, whose later work is not recorded; "
                           "keep a daemon in the foreground, and have a script wait for its jobs.");
}

static void add_warnings(Exporter *exporter, double written_ns, Warnings *warnings) {
    const History *history = &exporter->history;
    const RecordingFacts *facts = exporter->facts;
    const Watch *watch = exporter->watch;
    warn_of_unseen_starts(warnings, watch->shared, &exporter->history);
    warn_of_blind_spots(warnings, facts->command, watch->shared,
                        history->acquisitions > 0 || history->is_deep || history->is_sampled);
    warn_of_missing_time(exporter, written_ns, warnings);
    warnings_add_for_history(warnings, history, &facts->costs.usual, facts->window.recorded_ns);
    warn_of_stripped_module(warnings, &exporter->names);
}

static bool write_trace(Exporter *exporter, FILE *out, CaptureSummary *summary, Error *error) {
    const Watch *watch = exporter->watch;
    TraceFacts facts = {child_end(&watch->child),
                        exporter->facts->costs,
                        exporter->names.sites,
                        (double)watch->shared->event_cost,
                        watch->shared->ns_per_tick * exporter->scale,
                        exporter->sample_factor,
                        .unseen_ns = (double)cpu_ns_in(&watch->child.usage)};
    LockTrace trace;
    lock_trace_begin(&trace, &exporter->history, facts, out);
    summary->threads = trace.threads;
    summary->acquisitions = exporter->history.acquisitions;
    add_warnings(exporter, trace.recorded_ns, &summary->warnings);
    return lock_trace_end(&trace, &summary->warnings, error);
}

/* A sample has its share of the blocking, as it has of the work. */
static void import(Exporter *exporter, Shared *shared, const RecordingFacts *facts) {
    TracedRun *traced = facts->traced;
    if (!traced) {
        exporter->missing_ns = import_logs(shared, &facts->window, &exporter->profile);
        return;
    }
    import_traced(shared, &facts->window, traced->events.items, traced->events.count,
                  &exporter->history);
    free(traced->events.items);
    traced->events.items = NULL;
    exporter->sample_factor = traced->sample_factor;
    exporter->scale = 1 / (traced->sample_factor * traced->slowdown);
}

/* Returns false if memory runs out. */
static bool make_sense(Exporter *exporter) {
    History *history = &exporter->history;
    ProgramPlaces places = places_in(exporter->watch->shared);
    mark_hidden_locks(&exporter->profile);
    if (exporter->watch->shared->has_unseen_tasks)
        history_doubt(history, (HistoryDoubt){DOUBT_UNSEEN_TASKS, .size = 1});
    if (!history_resolve(history))
        return false;
    if (exporter->sample_factor > 1)
        thin_sample(history);
    if (!name_history(history, &places, &exporter->names))
        return false;
    if (exporter->facts->traced) {
        take_traced_facts(history, exporter->facts->traced);
    } else if (history->is_sampled) {
        find_sharing(&exporter->profile);
        name_busiest_routines(&exporter->profile);
        doubt_what_samples_show(&exporter->profile);
    }
    return !history->has_failed;
}

bool export_recording(Watch *watch, const RecordingFacts *facts, FILE *out, CaptureSummary *summary,
                      Error *error) {
    Exporter exporter = {watch, facts, .sample_factor = 1, .scale = 1};
    History *history = &exporter.history;
    history_init(history);
    exporter.profile =
        (Profile){history, .symbols = {watch->shared->modules, .arena = &history->arena}};
    history->starts_late = facts->window.starts_late;
    import(&exporter, watch->shared, facts);
    bool is_empty = history->threads.count <= 1 && watch->shared->image_count > 0;
    bool is_written =
        (make_sense(&exporter) || FAIL_NO_MEMORY(error)) &&
        (!is_empty || FAIL(error, ERROR_INPUT,
                           "%s: nothing was recorded, since it did no work in the window; see that "
                           "--delay and --duration fall within its load",
                           facts->command)) &&
        write_trace(&exporter, out, summary, error);
    profile_free(&exporter.profile);
    history_free(history);
    return is_written;
}
