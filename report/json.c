/* Results as JSON: everything that they hold. docs/results.md describes the fields. */
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "report/report.h"

enum { RESULTS_VERSION = 1, INLINE = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) };

/* The builders return NULL if memory runs out, and jansson passes that on. */

static json_t *number(double value) {
    if (!isfinite(value))
        return json_null();
    bool is_whole = value == floor(value) && fabs(value) < 0x1p53;
    return is_whole ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *count(uint64_t value) {
    return value == UNKNOWN_COUNT ? json_null() : json_integer((json_int_t)value);
}

static json_t *append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *put(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *durations(const Histogram *histogram, double total) {
    json_t *rows = json_array();
    for (uint32_t i = 0; i < histogram->length; i++)
        if (histogram->counts[i] > 0)
            rows = append(rows, json_pack("[oo]", number(histogram_bound(histogram->first + i)),
                                          count(histogram->counts[i])));
    json_t *object = json_object();
    object = put(object, "total", number(total));
    object = put(object, "samples", count(histogram_samples(histogram)));
    object = put(object, "min", number(histogram_min(histogram)));
    object = put(object, "max", number(histogram_max(histogram)));
    object = put(object, "p50", number(histogram_quantile(histogram, 0.5)));
    object = put(object, "p99", number(histogram_quantile(histogram, 0.99)));
    return put(object, "histogram", rows);
}

static json_t *counter_rows(const NamedCounters *rows, size_t row_count) {
    json_t *array = json_array();
    for (const NamedCounters *row = rows; row && row < rows + row_count; row++) {
        json_t *object = put(json_object(), "name", json_string(row->name));
        object = put(object, "acquisitions", count(row->counters.acquisitions));
        object = put(object, "contentions", count(row->counters.contentions));
        object = put(object, "hold_total", number(row->counters.hold_total));
        array = append(array, put(object, "wait_total", number(row->counters.wait_total)));
    }
    return array;
}

static json_t *fairness(const LockResult *lock) {
    json_t *object = put(json_object(), "threads", number(lock->spread.threads));
    object = put(object, "fewest", number(lock->spread.fewest));
    object = put(object, "most", number(lock->spread.most));
    object = put(object, "jain_index", number(lock->spread.jain_index));
    object = put(object, "cpu_changes", count(lock->cpu_changes));
    return put(object, "socket_changes", count(lock->socket_changes));
}

static json_t *lock_object(const LockResult *lock) {
    json_t *object = put(json_object(), "name", json_string(lock->name));
    object = put(object, "kind", json_string(lock->kind));
    object = put(object, "acquisitions", count(lock->counters.acquisitions));
    object = put(object, "contentions", count(lock->counters.contentions));
    object = put(object, "suspensions", count(lock->suspensions));
    object = put(object, "hold", durations(&lock->holds, lock->counters.hold_total));
    object = put(object, "wait", durations(&lock->waits, lock->counters.wait_total));
    object = put(object, "fairness", fairness(lock));
    return put(object, "sites", counter_rows(lock->sites, lock->site_count));
}

static json_t *interval_object(const Interval *interval) {
    json_t *object = put(json_object(), "start", number(interval->start));
    object = put(object, "elapsed", number(interval->elapsed));
    object = put(object, "transactions", count(interval->transactions));
    return put(object, "locks", counter_rows(interval->locks, interval->lock_count));
}

static json_t *put_settings(json_t *object, NamedValues settings) {
    for (size_t i = 0; i < settings.count; i++) {
        const NamedValue *setting = &settings.items[i];
        json_t *value = setting->type == VALUE_TEXT   ? json_string(setting->text)
                        : setting->type == VALUE_FLAG ? json_boolean(setting->number != 0)
                                                      : number(setting->number);
        object = put(object, setting->key, value);
    }
    return object;
}

static json_t *settings_object(const Run *run) {
    return put_settings(put_settings(json_object(), run->model_settings), run->run_settings);
}

static json_t *run_summary(const Run *run) {
    json_t *cpu_time = json_object();
    for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++)
        cpu_time = put(cpu_time, ACTIVITY_NAMES[activity], number(run->cpu_time[activity]));
    json_t *object = put(json_object(), "variant", json_string(run->variant));
    object = put(object, "cpus", count(run->cpus));
    object = put(object, "threads", count(run->threads));
    object = put(object, "replications", count(run->replications));
    object = put(object, "elapsed", number(run->elapsed));
    object = put(object, "transactions", count(run->transactions));
    object = put(object, "throughput", number(run->throughput));
    object = put(object, "throughput_ci95", number(run->throughput_ci95));
    object = put(object, "speedup", number(run->speedup));
    object = put(object, "context_switches", count(run->context_switches));
    object = put(object, "ipis", count(run->ipis));
    return put(object, "cpu_time", cpu_time);
}

static json_t *run_object(const Run *run) {
    json_t *locks = json_array();
    for (size_t i = 0; i < run->lock_count; i++)
        locks = append(locks, lock_object(&run->locks[i]));
    json_t *intervals = json_array();
    for (size_t i = 0; i < run->intervals.count; i++)
        intervals = append(intervals, interval_object(&run->intervals.items[i]));
    json_t *object = put(run_summary(run), "locks", locks);
    object = put(object, "intervals", intervals);
    return put(object, "settings", settings_object(run));
}

static json_t *heading(const Results *results) {
    json_t *notes = json_array();
    for (size_t i = 0; i < results->note_count; i++)
        notes = append(notes, json_string(results->notes[i].text));
    json_t *object = put(json_object(), "format", json_string("smpsim-results"));
    object = put(object, "version", count(RESULTS_VERSION));
    object = put(object, "source", json_string(results->source));
    object = put(object, "name", json_string(results->name));
    object = put(object, "step_ns", number(results->runs[0].step_ns));
    object = put(object, "smpsim_version", json_string(PACKAGE_VERSION));
    object = put(object, "seed", count(results->seed));
    object = put(object, "machine", results->machine ? json_string(results->machine) : json_null());
    object = put(object, "settings", settings_object(&results->runs[0]));
    return put(object, "notes", notes);
}

static bool write_value(FILE *out, json_t *value, int indent);

static bool write_members(FILE *out, json_t *object, int indent) {
    const char *key;
    json_t *member;
    const char *separator = "";
    json_object_foreach(object, key, member) {
        json_t *quoted_key = json_string(key);
        fprintf(out, "%s\n%*s", separator, indent, "");
        json_dumpf(quoted_key, out, INLINE);
        json_decref(quoted_key);
        fputs(": ", out);
        if (!quoted_key || !write_value(out, member, indent))
            return false;
        separator = ",";
    }
    return true;
}

/* jansson would put each number of a histogram on a line of its own. */
static bool fits_one_line(json_t *value) {
    if (json_is_array(value))
        return json_array_size(value) == 0 || json_is_array(json_array_get(value, 0));
    return !json_is_object(value) || json_object_get(value, "histogram") ||
           json_object_get(value, "hold_total") || json_object_get(value, "idle") ||
           json_object_get(value, "jain_index");
}

static bool write_value(FILE *out, json_t *value, int indent) {
    if (fits_one_line(value))
        return json_dumpf(value, out, INLINE) == 0 || ferror(out);
    bool is_array = json_is_array(value);
    fputc(is_array ? '[' : '{', out);
    bool is_written = is_array || write_members(out, value, indent + 2);
    for (size_t i = 0; is_written && i < json_array_size(value); i++) {
        fprintf(out, "%s\n%*s", i > 0 ? "," : "", indent + 2, "");
        is_written = write_value(out, json_array_get(value, i), indent + 2);
    }
    fprintf(out, "\n%*s%c", indent, "", is_array ? ']' : '}');
    return is_written;
}

/* Runs are built one at a time, since a sweep's JSON is many times the size of its results. */
bool json_write(FILE *out, const Results *results, Show show) {
    (void)show;
    json_t *top = heading(results);
    fputc('{', out);
    bool is_written = top && write_members(out, top, 2);
    json_decref(top);
    fputs(",\n  \"runs\": [", out);
    for (size_t i = 0; is_written && i < results->run_count; i++) {
        json_t *run = run_object(&results->runs[i]);
        fputs(i > 0 ? ",\n    " : "\n    ", out);
        is_written = run && write_value(out, run, 4);
        json_decref(run);
    }
    fputs("\n  ]\n}\n", out);
    return is_written;
}
