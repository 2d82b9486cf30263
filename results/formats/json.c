#include "results/formats/json.h"

#include <inttypes.h>

#include "report/report.h"

static json_t *durations(const Histogram *histogram, double total, double events) {
    json_t *rows = histogram->lacks_counts ? json_null() : json_array();
    for (uint32_t i = 0; i < histogram->length; i++)
        if (histogram->counts[i] > 0)
            rows = json_with_item(
                rows, json_with_item(json_with_item(json_array(), json_of_number(histogram_bound(
                                                                      histogram->first + i))),
                                     json_of_count(histogram->counts[i])));
    double samples = !histogram->lacks_counts ? (double)histogram_samples(histogram)
                     : isnan(histogram->max)  ? NAN
                                              : events;
    json_t *object = json_with(json_object(), "total", json_of_number(total));
    object = json_with(object, "samples", json_of_number(samples));
    object = json_with(object, "min", json_of_number(histogram_min(histogram)));
    object = json_with(object, "max", json_of_number(histogram_max(histogram)));
    object = json_with(object, "p50", json_of_number(histogram_quantile(histogram, 0.5)));
    object = json_with(object, "p99", json_of_number(histogram_quantile(histogram, 0.99)));
    return json_with(object, "histogram", rows);
}

static json_t *counter_rows(const NamedCounters *rows, size_t row_count) {
    json_t *array = json_array();
    for (const NamedCounters *row = rows; row && row < rows + row_count; row++) {
        json_t *object = json_with(json_object(), "name", json_string(row->name));
        object = json_with(object, "acquisitions", json_of_count(row->counters.acquisitions));
        object = json_with(object, "contentions", json_of_number(row->counters.contentions));
        object = json_with(object, "hold_total", json_of_number(row->counters.hold_total));
        object = json_with(object, "wait_total", json_of_number(row->counters.wait_total));
        array = json_with_item(array, object);
    }
    return array;
}

static json_t *with_amounts(json_t *lock, const char *key, NamedAmounts amounts, const char *unit) {
    json_t *array = amounts.count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < amounts.count; i++) {
        json_t *object = json_with(json_object(), "name", json_string(amounts.items[i].name));
        array =
            json_with_item(array, json_with(object, unit, json_of_number(amounts.items[i].amount)));
    }
    return amounts.count > 0 ? json_with(lock, key, array) : lock;
}

static json_t *cautions(unsigned bits) {
    json_t *array = json_array();
    for (unsigned bit = 0; CAUTION_NAMES[bit]; bit++)
        if (bits >> bit & 1)
            array = json_with_item(array, json_string(CAUTION_NAMES[bit]));
    return array;
}

static json_t *fairness(const LockResult *lock) {
    json_t *object = json_with(json_object(), "threads", json_of_number(lock->spread.threads));
    object = json_with(object, "fewest", json_of_number(lock->spread.fewest));
    object = json_with(object, "most", json_of_number(lock->spread.most));
    object = json_with(object, "jain_index", json_of_number(lock->spread.jain_index));
    object = json_with(object, "cpu_changes", json_of_count(lock->cpu_changes));
    object = json_with(object, "contended_cpu_changes", json_of_count(lock->contended_cpu_changes));
    return json_with(object, "socket_changes", json_of_count(lock->socket_changes));
}

static json_t *ratios(Ratios figures) {
    json_t *object = json_with(json_object(), "acquisitions", json_of_number(figures.acquisitions));
    object = json_with(object, "contentions", json_of_number(figures.contentions));
    object = json_with(object, "hold_total", json_of_number(figures.hold));
    return json_with(object, "wait_total", json_of_number(figures.wait));
}

static json_t *lock_object(const Run *run, const LockResult *lock) {
    Counters counters = lock->counters;
    json_t *object = json_with(json_object(), "name", json_string(lock->name));
    object = json_with(object, "kind", json_of_text(lock->kind));
    object = json_with(object, "acquisitions", json_of_count(counters.acquisitions));
    object = json_with(object, "contentions", json_of_number(counters.contentions));
    object = json_with(object, "suspensions", json_of_count(lock->suspensions));
    object = json_with(
        object, "hold",
        durations(&lock->holds, counters.hold_total, count_as_number(counters.acquisitions)));
    object = json_with(object, "wait",
                       durations(&lock->waits, counters.wait_total, counters.contentions));
    object = json_with(object, "fairness", fairness(lock));
    object = json_with(object, "sites", counter_rows(lock->sites, lock->site_count));
    object = with_amounts(object, "nested_in", lock->nested_in, "share");
    object = with_amounts(object, "released_by", lock->released_by, "releases");
    object = with_amounts(object, "blocked_by", lock->blocked_by, "contentions");
    object = lock->cautions ? json_with(object, "cautions", cautions(lock->cautions)) : object;
    return run->baseline ? json_with(object, "ratios", ratios(lock->ratios)) : object;
}

static json_t *interval_object(const Interval *interval) {
    json_t *object = json_with(json_object(), "start", json_of_number(interval->start));
    object = json_with(object, "elapsed", json_of_number(interval->elapsed));
    object = json_with(object, "transactions", json_of_count(interval->transactions));
    return json_with(object, "locks", counter_rows(interval->locks, interval->lock_count));
}

static json_t *with_settings(json_t *object, NamedValues settings) {
    for (size_t i = 0; i < settings.count; i++) {
        const NamedValue *setting = &settings.items[i];
        json_t *value = setting->type == VALUE_TEXT   ? json_string(setting->text)
                        : setting->type == VALUE_FLAG ? json_boolean(setting->number != 0)
                                                      : json_of_number(setting->number);
        object = json_with(object, setting->key, value);
    }
    return object;
}

static json_t *settings_object(const Run *run) {
    return with_settings(with_settings(json_object(), run->model_settings), run->run_settings);
}

static json_t *run_summary(const Run *run) {
    json_t *cpu_time = json_object();
    for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++)
        cpu_time =
            json_with(cpu_time, ACTIVITY_NAMES[activity], json_of_number(run->cpu_time[activity]));
    json_t *object = json_with(json_object(), "variant", json_string(run->variant));
    object = json_with(object, "cpus", json_of_number(size_as_number(run->cpus)));
    object = json_with(object, "threads", json_of_number(size_as_number(run->threads)));
    object = json_with(object, "replications", json_of_count(run->replications));
    object = json_with(object, "step_ns", json_of_number(run->step_ns));
    object = json_with(object, "elapsed", json_of_number(run->elapsed));
    object = json_with(object, "transactions", json_of_count(run->transactions));
    object = json_with(object, "throughput", json_of_number(run->throughput));
    object = json_with(object, "throughput_ci95", json_of_number(run->throughput_ci95));
    object = json_with(object, "speedup", json_of_number(run->speedup));
    object = json_with(object, "context_switches", json_of_count(run->context_switches));
    object = json_with(object, "ipis", json_of_count(run->ipis));
    return json_with(object, "cpu_time", cpu_time);
}

static json_t *run_object(const Results *results, const Run *run) {
    json_t *object = run_summary(run);
    if (run->baseline) {
        object = json_with(object, "source", json_of_text(run->source));
        object = json_with(object, "baseline", json_string(run->baseline));
        object = json_with(object, "throughput_ratio", json_of_number(run->throughput_ratio));
    }
    if (results->shard.count > 0)
        object = json_with(object, "doubts", json_of_count(run->doubts));
    json_t *locks = json_array();
    for (size_t i = 0; i < run->lock_count; i++)
        locks = json_with_item(locks, lock_object(run, &run->locks[i]));
    json_t *intervals = json_array();
    for (size_t i = 0; i < run->intervals.count; i++)
        intervals = json_with_item(intervals, interval_object(&run->intervals.items[i]));
    object = json_with(json_with(object, "locks", locks), "intervals", intervals);
    return json_with(object, "settings", settings_object(run));
}

static json_t *with_advice(json_t *top, const Results *results) {
    json_t *array = json_array();
    for (const Advice *advice = results->advice; advice < results->advice + results->advice_count;
         advice++) {
        json_t *object = json_with(json_object(), "lock", json_string(advice->lock));
        object = json_with(object, "change", json_string(advice->change));
        object = json_with(object, "gain", json_of_number(advice->gain));
        object = json_with(object, "gain_ci95", json_of_number(advice->gain_ci95));
        object = json_with(object, "upper_bound", json_boolean(advice->is_upper_bound));
        array = json_with_item(array, json_with(object, "set", json_of_text(advice->set)));
    }
    top = json_with(top, "conclusion", json_of_text(results->conclusion));
    top = json_with(top, "next_limit", json_of_text(results->next_limit));
    return json_with(top, "advice", array);
}

static json_t *findings(const Results *results) {
    json_t *array = json_array();
    for (const Finding *finding = results->findings;
         finding < results->findings + results->finding_count; finding++) {
        json_t *object = json_with(json_object(), "lock", json_string(finding->lock));
        object = json_with(object, "cause", json_of_text(finding->cause));
        object = json_with(object, "variant", json_of_text(finding->variant));
        object = json_with(object, "model", json_of_text(finding->model));
        object = json_with(object, "simulated", json_of_number(finding->simulated));
        object = json_with(object, "theory", json_of_number(finding->theory));
        array =
            json_with_item(array, json_with(object, "share", json_of_number(finding->explains)));
    }
    return array;
}

static json_t *shard_object(Shard shard) {
    char fingerprint[17];
    snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, shard.fingerprint);
    json_t *object = json_with(json_object(), "index", json_of_count(shard.index));
    object = json_with(object, "count", json_of_count(shard.count));
    object = json_with(object, "sweep_runs", json_of_count(shard.sweep_runs));
    return json_with(object, "fingerprint", json_string(fingerprint));
}

static json_t *notes(const Results *results, bool only_warnings) {
    json_t *array = json_array();
    for (size_t i = 0; i < results->note_count; i++)
        if (results->notes[i].is_warning || !only_warnings)
            array = json_with_item(array, json_string(results->notes[i].text));
    return array;
}

static json_t *heading(const Results *results) {
    const Run *first = results->run_count > 0 ? results->runs : &(const Run){.step_ns = NAN};
    json_t *top = json_with(json_object(), "format", json_string(RESULTS_FORMAT));
    top = json_with(top, "version", json_of_count(RESULTS_VERSION));
    top = json_with(top, "source", json_string(results->source));
    top = json_with(top, "name", json_string(results->name));
    top = json_with(top, "step_ns", json_of_number(first->step_ns));
    top = json_with(top, "smpsim_version",
                    json_string(results->version ? results->version : PACKAGE_VERSION));
    top = json_with(top, "seed", json_of_count(results->seed));
    top = json_with(top, "machine", json_of_text(results->machine));
    top = json_with(top, "machine_changed", json_boolean(results->is_machine_changed));
    top = json_with(top, "partial", json_boolean(results->is_partial));
    top = results->shard.count > 0 ? json_with(top, "shard", shard_object(results->shard)) : top;
    top = json_with(top, "settings", settings_object(first));
    top =
        json_with(json_with(top, "notes", notes(results, false)), "warnings", notes(results, true));
    top = results->advice ? with_advice(top, results) : top;
    return results->findings ? json_with(top, "explanation", findings(results)) : top;
}

/* Runs are built one at a time, since a sweep's JSON is many times the size of its results. */
bool json_write_styled(JsonStyle style, const Results *results) {
    json_t *top = heading(results);
    fputc('{', style.out);
    bool is_written = top && json_print_members(style, top, 2);
    json_decref(top);
    fputs(",\n  \"runs\": [", style.out);
    for (size_t i = 0; is_written && i < results->run_count; i++) {
        json_t *run = run_object(results, &results->runs[i]);
        fputs(i > 0 ? ",\n    " : "\n    ", style.out);
        is_written = run && json_print(style, run, 4);
        json_decref(run);
    }
    if (is_written)
        fputs("\n  ]\n}\n", style.out);
    return is_written;
}

/* A shard keeps every bit, so that its merge is exactly the whole sweep in any format. */
bool json_write(FILE *out, const Results *results, Show show) {
    (void)show;
    return json_write_styled((JsonStyle){out, .digits = results->shard.count > 0 ? 17 : 15},
                             results);
}
