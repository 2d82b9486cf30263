#include "results/formats/json.h"

#include <inttypes.h>

#include "results/fields.h"

static json_t *with_histogram(json_t *object, const Histogram *histogram, double events) {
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

    object = json_with(object, "samples", json_of_number(samples));
    object = json_with(object, "min", json_of_number(histogram_min(histogram)));
    object = json_with(object, "max", json_of_number(histogram_max(histogram)));
    object = json_with(object, "p50", json_of_number(histogram_quantile(histogram, 0.5)));
    object = json_with(object, "p99", json_of_number(histogram_quantile(histogram, 0.99)));
    return json_with(object, "histogram", rows);
}

/* `object` has the fields that lie in no group, and `home` is the one that this field lies in. */
static json_t *with_field(json_t *home, const ResultField *field, const void *owner,
                          const json_t *object) {
    const void *value = field_in(field, owner);
    switch (field->type) {
    case RESULT_COUNT:
        return json_with(home, field->key, json_of_count(*(const uint64_t *)value));
    case RESULT_SIZE:
    case RESULT_AMOUNT:
    case RESULT_NUMBER:
        return json_with(home, field->key, json_of_number(field_as_number(field, owner)));
    case RESULT_NAME:
    case RESULT_TEXT:
        return json_with(home, field->key, json_of_text(*(const char *const *)value));
    case RESULT_FLAG:
        return json_with(home, field->key, json_boolean(*(const bool *)value));
    case RESULT_HISTOGRAM: {
        const json_t *events = json_object_get(object, field->counted_by);
        return with_histogram(home, value,
                              json_is_number(events) ? json_number_value(events) : NAN);
    }
    }
    UNREACHABLE();
}

static json_t *with_fields(json_t *object, ResultFields fields, const void *owner) {
    FOR_EACH_FIELD (field, fields)
        if (field->key && !field->group)
            object = with_field(object, field, owner, NULL);
    FOR_EACH_FIELD (field, fields) {
        if (!field->group)
            continue;
        json_t *group = json_incref(json_object_get(object, field->group));
        group = with_field(group ? group : json_object(), field, owner, object);
        object = json_with(object, field->group, group);
    }
    return object;
}

static json_t *list_of(ResultFields fields, const void *items, size_t count, size_t item_size) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = json_with_item(
            array, with_fields(json_object(), fields, (const char *)items + i * item_size));
    return array;
}

static json_t *counter_rows(const NamedCounters *rows, size_t count) {
    return list_of(COUNTER_FIELDS, rows, count, sizeof *rows);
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

static json_t *lock_object(const Results *results, const LockResult *lock) {
    json_t *object = with_fields(json_object(), LOCK_FIELDS, lock);
    object = json_with(object, "sites", counter_rows(lock->sites, lock->site_count));
    object = with_amounts(object, "nested_in", lock->nested_in, "share");
    object = with_amounts(object, "released_by", lock->released_by, "releases");
    object = with_amounts(object, "blocked_by", lock->blocked_by, "contentions");
    object = lock->cautions ? json_with(object, "cautions", cautions(lock->cautions)) : object;
    return results->sort == SORT_COMPARISON ? with_fields(object, RATIO_FIELDS, lock) : object;
}

static json_t *interval_object(const Interval *interval) {
    json_t *object = with_fields(json_object(), INTERVAL_FIELDS, interval);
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

static json_t *run_object(const Results *results, const Run *run) {
    json_t *object = with_fields(json_object(), RUN_FIELDS, run);
    object = run->limit.cause ? with_fields(object, LIMIT_FIELDS, run)
                              : json_with(object, "limit", json_null());
    if (run->limit.serial_work + run->limit.locks + run->limit.blocking + run->limit.memory > 0)
        object = with_fields(object, PATH_FIELDS, run);
    if (results->sort == SORT_COMPARISON)
        object = with_fields(object, BASELINE_FIELDS, run);
    if (results->shard.count > 0)
        object = json_with(object, "doubts", json_of_count(run->flaws));
    json_t *locks = json_array();
    for (size_t i = 0; i < run->lock_count; i++)
        locks = json_with_item(locks, lock_object(results, &run->locks[i]));
    json_t *intervals = json_array();
    for (size_t i = 0; i < run->intervals.count; i++)
        intervals = json_with_item(intervals, interval_object(&run->intervals.items[i]));
    object = json_with(json_with(object, "locks", locks), "intervals", intervals);
    return json_with(object, "settings", settings_object(run));
}

static json_t *with_advice(json_t *top, const Results *results) {
    top = json_with(top, "conclusion", json_of_text(results->conclusion));
    top = json_with(top, "next_limit", json_of_text(results->next_limit));
    top = json_with(
        top, "serial",
        list_of(SERIAL_FIELDS, results->serial, results->serial_count, sizeof(SerialRoutine)));
    top = json_with(top, "course",
                    list_of(SLICE_FIELDS, results->course, results->slice_count, sizeof(Slice)));
    return json_with(
        top, "advice",
        list_of(ADVICE_FIELDS, results->advice, results->advice_count, sizeof(Advice)));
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

static json_t *with_command(json_t *top, const Results *results) {
    top = with_fields(top, COMMAND_FIELDS, results);
    if (json_object_set_new(json_object_get(top, "command"), "failed",
                            json_boolean(results_are_of_failure(results))) == 0)
        return top;
    json_decref(top);
    return NULL;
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
    top = with_fields(top, RESULTS_FIELDS, results);
    top = command_has_ended(results->command) ? with_command(top, results) : top;
    top = results->range.most > 0 ? with_fields(top, RANGE_FIELDS, results) : top;
    top = results->check.cpus > 0 ? with_fields(top, CHECK_FIELDS, results) : top;
    top = results->shard.count > 0 ? json_with(top, "shard", shard_object(results->shard)) : top;
    top = json_with(top, "settings", settings_object(first));
    top =
        json_with(json_with(top, "notes", notes(results, false)), "warnings", notes(results, true));
    top = results->has_advice ? with_advice(top, results) : top;
    if (results->sort != SORT_EXPLANATION)
        return top;
    return json_with(
        top, "explanation",
        list_of(FINDING_FIELDS, results->findings, results->finding_count, sizeof(Finding)));
}

/* Each row is a bound and a count. The page draws one bar for each doubling of nanoseconds. */
static void merge_doublings(json_t *rows, double step_ns) {
    for (size_t i = json_array_size(rows); i-- > 1;) {
        json_t *pair[] = {json_array_get(rows, i - 1), json_array_get(rows, i)};
        double tops[2];
        double count = 0;
        for (size_t k = 0; k < 2; k++) {
            tops[k] = ceil(log2(json_number_value(json_array_get(pair[k], 0)) * step_ns) - 1e-6);
            count += json_number_value(json_array_get(pair[k], 1));
        }
        if (tops[0] == tops[1] && json_array_set_new(pair[1], 1, json_of_number(count)) == 0)
            json_array_remove(rows, i - 1);
    }
}

static void keep_what_is_drawn(json_t *run, double step_ns) {
    json_object_del(run, "settings");
    const json_t *locks = json_object_get(run, "locks");
    for (size_t i = 0; i < json_array_size(locks); i++) {
        json_t *lock = json_array_get(locks, i);
        json_object_del(lock, "fairness");
        merge_doublings(json_object_get(json_object_get(lock, "hold"), "histogram"), step_ns);
        merge_doublings(json_object_get(json_object_get(lock, "wait"), "histogram"), step_ns);
    }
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
        if (style.is_embedded)
            keep_what_is_drawn(run, results->runs[i].step_ns);
        fputs(i > 0 ? ",\n    " : "\n    ", style.out);
        is_written = run && json_print(style, run, 4);
        json_decref(run);
    }
    if (is_written)
        fputs("\n  ]\n}\n", style.out);
    return is_written;
}

/* A shard keeps every bit, so that its merge is exactly the whole sweep in any format. */
bool json_write(FILE *out, const Results *results) {
    return json_write_styled((JsonStyle){out, .digits = results->shard.count > 0 ? 17 : 15},
                             results);
}
