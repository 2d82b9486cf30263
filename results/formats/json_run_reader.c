#include "results/formats/json_run_reader.h"

#include <stdlib.h>
#include <string.h>

static const double MOST_EVENTS = 0x1p62, LONGEST_STEPS = 1e18;

static void read_buckets(const JsonPlace *rows, Histogram *histogram) {
    for (size_t i = 0; i < field_length(*rows) && !rows->reading->has_failed; i++) {
        JsonPlace row = item_at(rows, i);
        double bound = field_number(item_at(&row, 0));
        double count = field_number(item_at(&row, 1));
        if (!(bound >= 0 && bound <= LONGEST_STEPS && count >= 0 && count <= MOST_EVENTS)) {
            field_refuse(row, "expected a bound and a count");
            return;
        }
        /* A printed bound may have been rounded up, past its own bucket. */
        uint32_t bucket = histogram_bucket(bound * TICKS_PER_STEP * (1 - 1e-12));
        if (field_need(rows, histogram_cover(histogram, bucket) ? histogram : NULL))
            histogram->counts[bucket - histogram->first] += (uint64_t)count;
    }
}

/* Printing rounds, but a simulated duration is a whole number of ticks. */
static double ticks_of(double steps) {
    double ticks = steps * TICKS_PER_STEP;
    return fabs(ticks - round(ticks)) < 1e-14 * ticks ? round(ticks) : ticks;
}

static void read_histogram(const JsonPlace *group, Histogram *histogram) {
    JsonPlace rows = field_at(group, "histogram");
    read_buckets(&rows, histogram);
    double min = field_amount(group, "min");
    double total = field_amount(group, "total");
    histogram->lacks_counts = histogram_samples(histogram) == 0 && (!rows.value || total > 0);
    histogram->min = ticks_of(isnan(min) && !histogram->lacks_counts ? 0 : min);
    histogram->max = ticks_of(field_amount(group, "max"));
}

static uint32_t read_size(const JsonPlace *object, const char *key, double most) {
    uint64_t count = field_count(object, key, most);
    return count == UNKNOWN_COUNT ? 0 : (uint32_t)count;
}

static void read_field(const JsonPlace *home, const ResultField *field, void *value) {
    switch (field->type) {
    case RESULT_COUNT:
        *(uint64_t *)value =
            field_count(home, field->key, field->most > 0 ? field->most : MOST_EVENTS);
        break;
    case RESULT_SIZE:
        *(uint32_t *)value = read_size(home, field->key, field->most);
        break;
    case RESULT_AMOUNT:
        *(double *)value = field_amount(home, field->key);
        break;
    case RESULT_NUMBER:
        *(double *)value = field_number(field_at(home, field->key));
        break;
    case RESULT_NAME:
        *(const char **)value = field_name(home, field->key);
        break;
    case RESULT_TEXT:
        *(const char **)value = field_text(field_at(home, field->key));
        break;
    case RESULT_FLAG:
        *(bool *)value = field_flag(home, field->key);
        break;
    case RESULT_HISTOGRAM:
        read_histogram(home, value);
        break;
    }
}

void json_read_fields(const JsonPlace *object, ResultFields fields, void *owner) {
    FOR_EACH_FIELD (field, fields) {
        JsonPlace home = field->group ? field_at(object, field->group) : *object;
        if (field->key)
            read_field(&home, field, field_in(field, owner));
    }
}

static NamedCounters *read_rows(const JsonPlace *parent, const char *key, size_t *count) {
    JsonPlace list = field_at(parent, key);
    NamedCounters *rows = field_need(&list, calloc(field_length(list) + 1, sizeof *rows));
    for (*count = 0; rows && *count < field_length(list); ++*count) {
        JsonPlace row = item_at(&list, *count);
        json_read_fields(&row, COUNTER_FIELDS, &rows[*count]);
    }
    return rows;
}

static NamedAmounts read_amounts(const JsonPlace *lock, const char *key, const char *unit) {
    JsonPlace list = field_at(lock, key);
    NamedAmounts amounts = {.items = field_need(&list, ARENA_NEW(lock->reading->arena, NamedAmount,
                                                                 field_length(list)))};
    for (; amounts.items && amounts.count < field_length(list); amounts.count++) {
        JsonPlace item = item_at(&list, amounts.count);
        amounts.items[amounts.count].name = field_name(&item, "name");
        amounts.items[amounts.count].amount = field_amount(&item, unit);
    }
    return amounts;
}

static unsigned read_cautions(JsonPlace list) {
    unsigned bits = 0;
    for (size_t i = 0; i < field_length(list); i++) {
        const char *name = field_text(item_at(&list, i));
        for (unsigned bit = 0; name && CAUTION_NAMES[bit]; bit++)
            bits |= (unsigned)(strcmp(name, CAUTION_NAMES[bit]) == 0) << bit;
    }
    return bits;
}

static void read_lock(JsonPlace place, LockResult *lock) {
    json_read_fields(&place, LOCK_FIELDS, lock);
    json_read_fields(&place, RATIO_FIELDS, lock);
    lock->sites = read_rows(&place, "sites", &lock->site_count);
    lock->nested_in = read_amounts(&place, "nested_in", "share");
    lock->released_by = read_amounts(&place, "released_by", "releases");
    lock->blocked_by = read_amounts(&place, "blocked_by", "contentions");
    lock->cautions = read_cautions(field_at(&place, "cautions"));
}

static void read_intervals(JsonPlace list, Run *run) {
    for (size_t i = 0; i < field_length(list); i++) {
        if (!field_need(&list, ARRAY_PUSH(run->intervals, (Interval){0}) ? run : NULL))
            return;
        JsonPlace place = item_at(&list, i);
        Interval *interval = &run->intervals.items[i];
        json_read_fields(&place, INTERVAL_FIELDS, interval);
        interval->locks = read_rows(&place, "locks", &interval->lock_count);
    }
}

static NamedValues read_settings(JsonPlace object) {
    Arena *arena = object.reading->arena;
    NamedValues values = {
        .items = field_need(&object, ARENA_NEW(arena, NamedValue, json_object_size(object.value)))};
    const char *key;
    json_t *member;
    json_object_foreach(values.items ? object.value : NULL, key, member) {
        NamedValue *value = &values.items[values.count++];
        value->key = field_need(&object, arena_text(arena, key, strlen(key)));
        if (json_is_string(member))
            *value =
                (NamedValue){value->key, VALUE_TEXT, .text = field_text(field_at(&object, key))};
        else if (json_is_boolean(member))
            *value = (NamedValue){value->key, VALUE_FLAG, .number = json_is_true(member)};
        else
            value->number = field_number(field_at(&object, key));
    }
    return values;
}

static void read_figures(const JsonPlace *place, double usual_step_ns, Run *run) {
    json_read_fields(place, RUN_FIELDS, run);
    json_read_fields(place, LIMIT_FIELDS, run);
    json_read_fields(place, PATH_FIELDS, run);
    json_read_fields(place, BASELINE_FIELDS, run);
    run->flaws = read_size(place, "doubts", UINT8_MAX);
    JsonPlace settings = field_at(place, "settings");

    run->step_ns = run->step_ns > 0 ? run->step_ns : field_amount(&settings, "machine.step_ns");
    run->step_ns = run->step_ns > 0 ? run->step_ns : usual_step_ns;
    if (!(run->step_ns >= 1e-6 && run->step_ns <= 1e9))
        field_refuse(field_at(place, "step_ns"),
                     "expected a number from 1e-6 to 1e9, here or at the top");

    run->model_settings = read_settings(settings);
}

void json_read_run(const JsonPlace *place, double usual_step_ns, Run *run) {
    read_figures(place, usual_step_ns, run);
    JsonPlace locks = field_at(place, "locks");
    run->locks = field_need(place, calloc(field_length(locks) + 1, sizeof(LockResult)));
    for (; run->locks && run->lock_count < field_length(locks); run->lock_count++)
        read_lock(item_at(&locks, run->lock_count), &run->locks[run->lock_count]);
    read_intervals(field_at(place, "intervals"), run);
}
