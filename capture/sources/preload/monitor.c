#include "capture/sources/preload/monitor.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "capture/names/naming.h"
#include "capture/sources/preload/blind_spots.h"

/* What one origin's locks counted in one interval. Names come only at the end. */
typedef struct {
    size_t interval;
    uint32_t origin;
    Counters counters;
} IntervalCounts;

typedef struct {
    const Shared *shared;
    Run *run;
    Counters *before, *now; /* by origin */
    ARRAY(IntervalCounts) interval_counts;
    uint64_t commits;
    ProgramNames names;
    Names rows;
    Names listed; /* in the lists of sites and of intervals */
    ARRAY(size_t) places_in_lists;
    uint32_t *row_of_origin;
    Arena *texts, scratch;
} Monitor;

static uint32_t origin_of_tally(const Shared *shared, uint32_t tally) {
    return shared->objects[monitor_tables(shared)->sampling[tally].object].origin;
}

static Counters counters_of(const Shared *shared, uint32_t number) {
    const SiteTally *tally = &monitor_tables(shared)->tallies[number];
    Counters counters = {tally->acquisitions, (double)tally->contentions,
                         .wait_total = (double)tally->wait_total * shared->ns_per_tick};
    double covered = (double)tally->covered;
    if (covered > 0)
        counters.hold_total = (double)tally->hold_total * shared->ns_per_tick *
                              (double)counters.acquisitions / covered;
    return counters;
}

static bool end_interval(Monitor *monitor, double now_ns) {
    const Shared *shared = monitor->shared;
    Run *run = monitor->run;
    uint32_t tallies = shared->tally_count;
    uint32_t origins = shared->origin_count + 1;
    memset(monitor->now, 0, origins * sizeof(Counters));
    for (uint32_t tally = 1; tally <= tallies; tally++)
        counters_add(&monitor->now[origin_of_tally(shared, tally)], counters_of(shared, tally));
    for (uint32_t origin = 1; origin < origins; origin++) {
        Counters was = monitor->before[origin];
        Counters is = monitor->before[origin] = monitor->now[origin];
        IntervalCounts counts = {
            run->intervals.count,
            origin,
            {is.acquisitions - was.acquisitions, is.contentions - was.contentions,
             fmax(is.hold_total - was.hold_total, 0), is.wait_total - was.wait_total}};
        bool has_changed = is.acquisitions > was.acquisitions ||
                           (is.acquisitions == was.acquisitions &&
                            is.hold_total + is.wait_total > was.hold_total + was.wait_total);
        if (has_changed && !ARRAY_PUSH(monitor->interval_counts, counts))
            return false;
    }
    uint64_t commits = shared->commits;
    Interval interval = {run->elapsed, now_ns - run->elapsed,
                         .transactions = commits - monitor->commits};
    monitor->commits = commits;
    run->elapsed = now_ns;
    return ARRAY_PUSH(run->intervals, interval);
}

/* Whatever goes wrong here, the command is waited for. */
static bool watch_intervals(Monitor *monitor, Watch *watch, double interval_ns) {
    monitor->before = ARENA_NEW(&monitor->scratch, Counters, MOST_ORIGINS);
    monitor->now = ARENA_NEW(&monitor->scratch, Counters, MOST_ORIGINS);
    bool has_memory = monitor->before && monitor->now;
    for (uint32_t count = 1;
         has_memory && count < MAX_INTERVALS && !watch_wait(watch, count * interval_ns); count++)
        has_memory = end_interval(monitor, child_age_ns(&watch->child));
    watch_wait(watch, INFINITY);
    return has_memory &&
           end_interval(monitor, (double)(watch->child.ended_ns - watch->child.began_ns));
}

static bool add_histogram(Histogram *into, const SharedHistogram *from) {
    if (from->shortest_complement == 0)
        return true;
    uint64_t counts[SHARED_BUCKETS];
    uint32_t first = SHARED_BUCKETS;
    uint32_t end = 0;
    for (uint32_t bucket = 0; bucket < SHARED_BUCKETS; bucket++) {
        counts[bucket] = from->counts[bucket];
        first = counts[bucket] && bucket < first ? bucket : first;
        end = counts[bucket] ? bucket + 1 : end;
    }
    Histogram own = {counts + first, first, end - first, (double)~from->shortest_complement,
                     .max = (double)from->longest};
    return end == 0 || histogram_merge(into, &own);
}

static bool make_rows(Monitor *monitor, const uint64_t *uses, uint32_t origins) {
    Run *run = monitor->run;
    run->locks = calloc(origins, sizeof(LockResult));
    monitor->row_of_origin = ARENA_NEW(&monitor->scratch, uint32_t, MOST_ORIGINS);
    if (!run->locks || !monitor->row_of_origin)
        return false;
    for (uint32_t origin = 1; origin < origins; origin++) {
        if (!uses[origin])
            continue;
        const char *name = monitor->names.rows[origin];
        uint32_t row = names_add(&monitor->rows, 0, name);
        if (row == NO_NAME)
            return false;
        monitor->row_of_origin[origin] = row;
        LockResult *lock = &run->locks[row];
        if (row == run->lock_count)
            run->locks[run->lock_count++] = lock_result_unknown(name, NULL);
        if (!add_histogram(&lock->holds, &monitor_tables(monitor->shared)->holds[origin]) ||
            !add_histogram(&lock->waits, &monitor_tables(monitor->shared)->waits[origin]))
            return false;
    }
    return true;
}

/* Finds or appends a row of one of the lists, which `list` numbers. A list doubles when it is full.
 */
static bool add_to_row(Monitor *monitor, uint32_t list, NamedCounters **rows, size_t *count,
                       NamedCounters addition) {
    uint32_t number = names_add(&monitor->listed, list, addition.name);
    if (number == NO_NAME)
        return false;
    if (number == monitor->places_in_lists.count) {
        NamedCounters *grown =
            *count & (*count - 1) ? *rows : reallocarray(*rows, 2 * *count + 1, sizeof *grown);
        *rows = grown ? grown : *rows;
        if (!grown || !ARRAY_PUSH(monitor->places_in_lists, *count))
            return false;
        grown[(*count)++] = (NamedCounters){.name = addition.name};
    }
    counters_add(&(*rows)[monitor->places_in_lists.items[number]].counters, addition.counters);
    return true;
}

static bool fill_rows(Monitor *monitor, const uint64_t *uses, uint32_t tallies) {
    const Shared *shared = monitor->shared;
    Run *run = monitor->run;
    for (uint32_t tally = 1; tally <= tallies; tally++) {
        uint32_t origin = origin_of_tally(shared, tally);
        if (!uses[origin])
            continue;
        LockResult *lock = &run->locks[monitor->row_of_origin[origin]];
        Counters counters = counters_of(shared, tally);
        lock->kind =
            kind_of_type(shared->objects[monitor_tables(shared)->sampling[tally].object].type);
        counters_add(&lock->counters, counters);
        if (!add_to_row(
                monitor, monitor->row_of_origin[origin], &lock->sites, &lock->site_count,
                (NamedCounters){monitor->names.sites[monitor_tables(shared)->tallies[tally].site],
                                counters}))
            return false;
    }
    for (size_t i = 0; i < monitor->interval_counts.count; i++) {
        const IntervalCounts *counts = &monitor->interval_counts.items[i];
        Interval *interval = &run->intervals.items[counts->interval];
        if (uses[counts->origin] &&
            !add_to_row(monitor, MOST_ORIGINS + (uint32_t)counts->interval, &interval->locks,
                        &interval->lock_count,
                        (NamedCounters){monitor->names.rows[counts->origin], counts->counters}))
            return false;
    }
    return true;
}

static bool collect_locks(Monitor *monitor) {
    const Shared *shared = monitor->shared;
    uint32_t tallies = shared->tally_count;
    uint32_t origins = shared->origin_count + 1;
    uint64_t *uses = ARENA_NEW(&monitor->scratch, uint64_t, MOST_ORIGINS);
    if (!uses)
        return false;
    for (uint32_t tally = 1; tally <= tallies; tally++)
        uses[origin_of_tally(shared, tally)] += counters_of(shared, tally).acquisitions;
    uses[0] = 0;
    ProgramPlaces places = places_in(shared);
    return name_program(&places, uses, monitor->texts, &monitor->names) &&
           make_rows(monitor, uses, origins) && fill_rows(monitor, uses, tallies);
}

/* Each run may repeat the last one's. */
static bool add_note(Results *results, const char *text, bool is_warning) {
    for (size_t i = 0; i < results->note_count; i++)
        if (strcmp(results->notes[i].text, text) == 0)
            return true;
    return results_add_note(
        results, (Note){arena_format(&results->arena, "%s", text), .is_warning = is_warning});
}

static bool has_sampled(const Shared *shared) {
    for (uint32_t tally = 1; tally <= shared->tally_count; tally++)
        if (monitor_tables(shared)->sampling[tally].has_skipped)
            return true;
    return false;
}

static bool add_notes(Results *results, const Run *run, MonitorOptions options,
                      const Shared *shared, const ProgramNames *names) {
    Warnings warnings = {0};
    warn_of_blind_spots(&warnings, options.watch.command[0], shared, run->lock_count > 0);
    warn_of_stripped_module(&warnings, names);
    bool is_added = !warnings.has_failed;
    for (size_t i = 0; is_added && i < warnings.texts.count; i++)
        is_added = add_note(results, warnings.texts.items[i], true);
    warnings_free(&warnings);
    if (is_added && options.transactions == 0 && shared->commits == 0)
        is_added = add_note(
            results,
            "The whole run counts as one transaction. Give their number with --transactions, "
            "or mark them with smpsim.h.",
            false);
    return is_added &&
           (!has_sampled(shared) ||
            add_note(results,
                     "Holds of the busiest locks were sampled, and their totals scaled up. Counts "
                     "and waits are exact. --exact times every hold.",
                     false));
}

/* A server has no window here, so an interruption is its usual end. It spoils only a comparison
 * with other runs. */
static bool note_failure(Results *results) {
    bool is_usual_end = results->command.how == ENDING_INTERRUPTED && results->run_count == 1;
    return !command_has_failed(results->command) || is_usual_end ||
           results_add_doubt(results, describe_failure(results->command, &results->arena));
}

static void complete_run(Run *run, const Watch *watch, uint64_t transactions) {
    uint64_t commits = watch->shared->commits;
    run->transactions = transactions ? transactions : commits ? commits : 1;
    for (size_t i = 0; run->transactions != commits && i < run->intervals.count; i++)
        run->intervals.items[i].transactions =
            run->intervals.count == 1 ? run->transactions : UNKNOWN_COUNT;
    run->threads = watch->shared->threads_started;
    run->context_switches = (uint64_t)(watch->child.usage.ru_nvcsw + watch->child.usage.ru_nivcsw);
    run->throughput = run_transactions_per_second(run);
    run_sort(run);
}

bool monitor_run(MonitorOptions options, Results *results, Error *error) {
    Watch watch;
    if (!watch_start(&watch, options.watch, error))
        return false;
    Run *run = &results->runs[results->run_count++];
    *run = run_unknown("base", 1);
    run->cpus = options.watch.cpus;
    run->elapsed = 0;
    Monitor monitor = {.shared = watch.shared, .run = run, .texts = &results->arena};
    bool is_done =
        watch_intervals(&monitor, &watch, options.interval_ns) && collect_locks(&monitor);
    results->command = child_end(&watch.child);
    if (is_done) {
        complete_run(run, &watch, options.transactions);
        run->speedup = run->throughput / results->runs[0].throughput;
        is_done =
            add_notes(results, run, options, watch.shared, &monitor.names) && note_failure(results);
    }
    free(monitor.interval_counts.items);
    names_free(&monitor.rows);
    names_free(&monitor.listed);
    free(monitor.places_in_lists.items);
    arena_free(&monitor.scratch);
    watch_free(&watch);
    return is_done || FAIL_NO_MEMORY(error);
}
