#include "results/results.h"

#include <stdlib.h>
#include <string.h>

#include "results/fields.h"

const char *const ACTIVITY_NAMES[ACTIVITY_COUNT] = {"work", "spin", "overhead", "idle"};

const char *const LIMIT_CAUSES[LIMIT_CAUSE_COUNT] = {
    "none", "lock", "thread", "blocking", "too_few_threads", "line", "memory"};

const char *const CAUTION_NAMES[] = {"shielded",    "bursty",  "suspending",
                                     "held_asleep", "readers", NULL};

void counters_add(Counters *into, Counters from) {
    into->acquisitions += from.acquisitions;
    into->contentions += from.contentions;
    into->hold_total += from.hold_total;
    into->wait_total += from.wait_total;
}

Run run_unknown(const char *variant, double step_ns) {
    Run run = {.variant = variant};
    fields_make_unknown(RUN_FIELDS, &run);
    run.replications = 1;
    run.step_ns = step_ns;
    return run;
}

LockResult lock_result_unknown(const char *name, const char *kind) {
    LockResult lock = {.name = name};
    fields_make_unknown(LOCK_FIELDS, &lock);
    lock.kind = kind;
    lock.counters = (Counters){0};
    return lock;
}

void lock_result_free(LockResult *lock) {
    histogram_free(&lock->holds);
    histogram_free(&lock->waits);
    free(lock->sites);
}

const LockResult *run_find_lock(const Run *run, const char *name) {
    for (size_t i = 0; i < run->lock_count; i++)
        if (strcmp(run->locks[i].name, name) == 0)
            return &run->locks[i];
    return NULL;
}

double run_transactions_per_second(const Run *run) {
    return count_as_number(run->transactions) * 1e9 / (run->elapsed * run->step_ns);
}

static void add_rows(NamedCounters *into, const NamedCounters *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        fields_merge(COUNTER_FIELDS, &into[i], &from[i], 0);
}

/* `weight` is the new replication's share of all so far. */
static bool add_lock(LockResult *into, const LockResult *from, double weight) {
    add_rows(into->sites, from->sites, from->site_count);
    return fields_merge(LOCK_FIELDS, into, from, weight);
}

static bool absorb_intervals(Run *into, Run *from) {
    for (size_t i = 0; i < from->intervals.count; i++) {
        Interval *interval = &from->intervals.items[i];
        if (i == into->intervals.count) {
            if (!ARRAY_PUSH(into->intervals, *interval))
                return false;
            interval->locks = NULL;
            continue;
        }
        Interval *sum = &into->intervals.items[i];
        fields_merge(INTERVAL_FIELDS, sum, interval, 0);
        add_rows(sum->locks, interval->locks, interval->lock_count);
    }
    return true;
}

bool run_absorb(Run *into, Run *from) {
    if (into->replications == 0) {
        *into = *from;
        *from = (Run){0};
        return true;
    }
    for (size_t i = 0; i < from->samples.count; i++)
        if (!ARRAY_PUSH(into->samples, from->samples.items[i]))
            return false;
    into->replications += from->replications;
    into->flaws |= from->flaws;
    double weight = (double)from->replications / into->replications;
    fields_merge(RUN_FIELDS, into, from, weight);
    for (size_t i = 0; i < from->lock_count; i++)
        if (!add_lock(&into->locks[i], &from->locks[i], weight))
            return false;
    return absorb_intervals(into, from);
}

static void scale_up_rows(NamedCounters *rows, size_t count, uint32_t factor) {
    for (size_t i = 0; i < count; i++)
        fields_multiply_sums(COUNTER_FIELDS, &rows[i], factor);
}

static void scale_up_times(Counters *counters, double factor) {
    counters->hold_total *= factor;
    counters->wait_total *= factor;
}

static bool stretch_holds(LockResult *lock, double factor) {
    scale_up_times(&lock->counters, factor);
    for (size_t i = 0; i < lock->site_count; i++)
        scale_up_times(&lock->sites[i].counters, factor);
    return histogram_rescale(&lock->holds, factor) && histogram_rescale(&lock->waits, factor);
}

static void multiply_holds(LockResult *lock, uint32_t factor) {
    fields_multiply_sums(LOCK_FIELDS, lock, factor);
    scale_up_rows(lock->sites, lock->site_count, factor);
    lock->spread.fewest *= factor;
    lock->spread.most *= factor;
}

/* Each of its holds was as long as all those that it stands for. */
static bool split_holds(Run *run, size_t row) {
    LockResult *lock = &run->locks[row];
    for (size_t i = 0; i < run->intervals.count; i++) {
        NamedCounters *counted = &run->intervals.items[i].locks[row];
        scale_up_rows(counted, 1, lock->stands_for);
        scale_up_times(&counted->counters, 1.0 / lock->stands_for);
    }
    multiply_holds(lock, lock->stands_for);
    return stretch_holds(lock, 1.0 / lock->stands_for);
}

/* Its holds were shortened by one part of the sample's factor, and thinned by the other. */
static bool scale_up_lock(Run *run, size_t row, uint32_t factor) {
    LockResult *lock = &run->locks[row];
    uint32_t longer = lock->shortening > 1 ? lock->shortening : 1;
    for (Interval *interval = run->intervals.items;
         interval && interval < run->intervals.items + run->intervals.count; interval++) {
        scale_up_rows(&interval->locks[row], 1, factor / longer);
        scale_up_times(&interval->locks[row].counters, longer);
    }
    multiply_holds(lock, factor / longer);
    return longer == 1 || stretch_holds(lock, longer);
}

bool run_scale_up(Run *run, const Model *model) {
    uint32_t factor = model->sample_factor;
    for (size_t row = 0; row < run->lock_count; row++)
        if ((run->locks[row].stands_for > 1 && !split_holds(run, row)) ||
            (factor > 1 && !scale_up_lock(run, row, factor)))
            return false;
    for (size_t i = 0; i < run->intervals.count; i++) {
        Interval *interval = &run->intervals.items[i];
        interval->start *= factor;
        interval->elapsed *= factor;
        interval->transactions =
            (uint64_t)((double)interval->transactions * model->commits_each + 0.5);
    }
    uint64_t transactions = (uint64_t)((double)run->transactions * model->commits_each + 0.5);
    if (factor > 1)
        fields_multiply_sums(RUN_FIELDS, run, factor);
    run->transactions = transactions;
    return true;
}

static int compare_waiting(Counters a, const char *a_name, Counters b, const char *b_name) {
    if (isnan(a.wait_total) && a.contentions != b.contentions) /* lock_stat's sites */
        return a.contentions > b.contentions ? -1 : 1;
    if (islessgreater(a.wait_total, b.wait_total))
        return a.wait_total > b.wait_total ? -1 : 1;
    if (islessgreater(a.hold_total, b.hold_total))
        return a.hold_total > b.hold_total ? -1 : 1;
    return strcmp(a_name, b_name);
}

static int compare_locks(const void *left, const void *right) {
    const LockResult *a = left;
    const LockResult *b = right;
    return compare_waiting(a->counters, a->name, b->counters, b->name);
}

static int compare_rows(const void *left, const void *right) {
    const NamedCounters *a = left;
    const NamedCounters *b = right;
    return compare_waiting(a->counters, a->name, b->counters, b->name);
}

static void sort_rows(NamedCounters *rows, size_t count) {
    if (count > 1)
        qsort(rows, count, sizeof *rows, compare_rows);
}

static void drop_unused_sites(LockResult *lock) {
    size_t kept = 0;
    for (size_t i = 0; i < lock->site_count; i++)
        if (lock->sites[i].counters.acquisitions > 0 || lock->sites[i].counters.contentions > 0)
            lock->sites[kept++] = lock->sites[i];
    lock->site_count = kept;
}

void run_sort(Run *run) {
    if (run->lock_count > 1)
        qsort(run->locks, run->lock_count, sizeof *run->locks, compare_locks);
    for (size_t i = 0; i < run->lock_count; i++) {
        drop_unused_sites(&run->locks[i]);
        sort_rows(run->locks[i].sites, run->locks[i].site_count);
    }
    for (size_t i = 0; i < run->intervals.count; i++)
        sort_rows(run->intervals.items[i].locks, run->intervals.items[i].lock_count);
}

void run_free(Run *run) {
    for (size_t i = 0; i < run->lock_count; i++)
        lock_result_free(&run->locks[i]);
    for (size_t i = 0; i < run->intervals.count; i++)
        free(run->intervals.items[i].locks);
    free(run->routines);
    free(run->locks);
    free(run->intervals.items);
    free(run->samples.items);
    *run = (Run){0};
}

bool results_init(Results *results, const Scenario *scenario, const char *source, size_t runs) {
    const Experiment *first = &scenario->experiments.items[0];
    const Experiment *last = &first[scenario_base_count(scenario) - 1];
    bool has_two_machines = last->model->on_host && first->cpus <= last->model->host_cpus;
    *results = (Results){source,
                         scenario->name,
                         has_two_machines ? RECORDED_MACHINE ", then " USUAL_SERVER
                                          : last->model->machine.name,
                         .is_machine_changed = first->model->machine.is_changed,
                         .seed = first->run.seed,
                         .runs = calloc(runs, sizeof(Run))};
    return results->runs != NULL;
}

/* The array doubles whenever its count is a power of two. */
bool results_add_note(Results *results, Note note) {
    size_t count = results->note_count;
    if ((count & (count - 1)) == 0) {
        Note *notes = ARENA_NEW(&results->arena, Note, 2 * count + 1);
        if (!notes)
            return false;
        results->notes = count > 0 ? memcpy(notes, results->notes, count * sizeof note) : notes;
    }
    if (note.text)
        results->notes[results->note_count++] = note;
    return note.text != NULL;
}

bool results_add_doubt(Results *results, const char *text) {
    size_t place = results->note_count;
    if (!text || !results_warn(results, "%s", text))
        return false;
    Note doubt = results->notes[place];
    doubt.lowers_confidence = true;
    for (; place > 0 && !results->notes[place - 1].lowers_confidence; place--)
        results->notes[place] = results->notes[place - 1];
    results->notes[place] = doubt;
    results->confidence = "low";
    return true;
}

const char *results_doubt(const Results *results) {
    bool is_low = results->confidence && strcmp(results->confidence, "low") == 0;
    return is_low && results->note_count > 0 ? results->notes[0].text : NULL;
}

bool results_are_of_failure(const Results *results) {
    return results_doubt(results) && command_has_failed(results->command);
}

bool results_add_notes_of(Results *results, const Scenario *scenario) {
    results->transaction = scenario->transaction;
    results->command = scenario->command;
    results->confidence = scenario->has_recording ? "high" : NULL;
    for (const Note *note = scenario->notes.items;
         note < scenario->notes.items + scenario->notes.count; note++)
        if (!(note->lowers_confidence ? results_add_doubt(results, note->text)
                                      : results_add_note(results, *note)))
            return false;
    return true;
}

bool results_warn(Results *results, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_format_list(&results->arena, format, arguments);
    va_end(arguments);
    return results_add_note(results, (Note){text, .is_warning = true});
}

Curve curve_from(const Results *results, size_t first_run) {
    Curve curve = {&results->runs[first_run], 1};
    while (first_run + curve.count < results->run_count &&
           strcmp(curve.runs[curve.count].variant, curve.runs[0].variant) == 0)
        curve.count++;
    return curve;
}

const Run *results_baseline(const Results *results, const Run *run) {
    const Run *last_of_first = results->runs;
    for (const Run *other = results->runs; other < results->runs + results->run_count; other++) {
        if (other != run && other->cpus == run->cpus)
            return other < run ? other : run;
        if (strcmp(other->variant, results->runs[0].variant) == 0)
            last_of_first = other;
    }
    return run <= last_of_first ? run : last_of_first;
}

void results_free(Results *results) {
    for (size_t i = 0; i < results->run_count; i++)
        run_free(&results->runs[i]);
    free(results->runs);
    arena_free(&results->arena);
    *results = (Results){0};
}
