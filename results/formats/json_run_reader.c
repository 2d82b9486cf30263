#include "results/formats/json_run_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/limits.h"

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

static double read_durations(const JsonPlace *lock, const char *key, Histogram *histogram) {
    JsonPlace place = field_at(lock, key);
    JsonPlace rows = field_at(&place, "histogram");
    read_buckets(&rows, histogram);
    double min = field_amount(&place, "min");
    double total = field_amount(&place, "total");
    histogram->lacks_counts = histogram_samples(histogram) == 0 && (!rows.value || total > 0);
    histogram->min = ticks_of(isnan(min) && !histogram->lacks_counts ? 0 : min);
    histogram->max = ticks_of(field_amount(&place, "max"));
    return total;
}

static NamedCounters *read_rows(const JsonPlace *parent, const char *key, size_t *count) {
    JsonPlace list = field_at(parent, key);
    NamedCounters *rows = field_need(&list, calloc(field_length(list) + 1, sizeof *rows));
    for (*count = 0; rows && *count < field_length(list); ++*count) {
        JsonPlace row = item_at(&list, *count);
        rows[*count].name = field_name(&row, "name");
        rows[*count].counters.acquisitions = field_count(&row, "acquisitions", MOST_EVENTS);
        rows[*count].counters.contentions = field_amount(&row, "contentions");
        rows[*count].counters.hold_total = field_amount(&row, "hold_total");
        rows[*count].counters.wait_total = field_amount(&row, "wait_total");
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

static void read_fairness(JsonPlace place, LockResult *lock) {
    lock->spread.threads = field_amount(&place, "threads");
    lock->spread.fewest = field_amount(&place, "fewest");
    lock->spread.most = field_amount(&place, "most");
    lock->spread.jain_index = field_amount(&place, "jain_index");
    lock->cpu_changes = field_count(&place, "cpu_changes", MOST_EVENTS);
    lock->contended_cpu_changes = field_count(&place, "contended_cpu_changes", MOST_EVENTS);
    lock->socket_changes = field_count(&place, "socket_changes", MOST_EVENTS);
}

static void read_lock(JsonPlace place, LockResult *lock) {
    lock->name = field_name(&place, "name");
    lock->kind = field_text(field_at(&place, "kind"));
    lock->counters.acquisitions = field_count(&place, "acquisitions", MOST_EVENTS);
    lock->counters.contentions = field_amount(&place, "contentions");
    lock->counters.hold_total = read_durations(&place, "hold", &lock->holds);
    lock->counters.wait_total = read_durations(&place, "wait", &lock->waits);
    lock->suspensions = field_count(&place, "suspensions", MOST_EVENTS);
    read_fairness(field_at(&place, "fairness"), lock);
    lock->sites = read_rows(&place, "sites", &lock->site_count);
    lock->nested_in = read_amounts(&place, "nested_in", "share");
    lock->released_by = read_amounts(&place, "released_by", "releases");
    lock->blocked_by = read_amounts(&place, "blocked_by", "contentions");
    lock->cautions = read_cautions(field_at(&place, "cautions"));
    JsonPlace ratios = field_at(&place, "ratios");
    lock->ratios =
        (Ratios){field_amount(&ratios, "acquisitions"), field_amount(&ratios, "contentions"),
                 field_amount(&ratios, "hold_total"), field_amount(&ratios, "wait_total")};
}

static void read_intervals(JsonPlace list, Run *run) {
    for (size_t i = 0; i < field_length(list); i++) {
        if (!field_need(&list, ARRAY_PUSH(run->intervals, (Interval){0}) ? run : NULL))
            return;
        JsonPlace place = item_at(&list, i);
        Interval *interval = &run->intervals.items[i];
        interval->start = field_amount(&place, "start");
        interval->elapsed = field_amount(&place, "elapsed");
        interval->transactions = field_count(&place, "transactions", MOST_EVENTS);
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

static uint32_t read_size(const JsonPlace *run, const char *key, double most) {
    uint64_t count = field_count(run, key, most);
    return count == UNKNOWN_COUNT ? 0 : (uint32_t)count;
}

static void read_figures(const JsonPlace *place, double usual_step_ns, Run *run) {
    run->variant = field_name(place, "variant");
    run->cpus = read_size(place, "cpus", MAX_THREADS);
    run->threads = read_size(place, "threads", UINT32_MAX);
    run->replications = read_size(place, "replications", MAX_REPLICATIONS);
    run->doubts = read_size(place, "doubts", UINT8_MAX);
    JsonPlace settings = field_at(place, "settings");
    run->step_ns = field_amount(place, "step_ns");
    run->step_ns = run->step_ns > 0 ? run->step_ns : field_amount(&settings, "machine.step_ns");
    run->step_ns = run->step_ns > 0 ? run->step_ns : usual_step_ns;
    if (!(run->step_ns >= 1e-6 && run->step_ns <= 1e9))
        field_refuse(field_at(place, "step_ns"),
                     "expected a number from 1e-6 to 1e9, here or at the top");
    run->elapsed = field_amount(place, "elapsed");
    run->transactions = field_count(place, "transactions", MOST_EVENTS);
    run->throughput = field_amount(place, "throughput");
    run->throughput_ci95 = field_amount(place, "throughput_ci95");
    run->speedup = field_amount(place, "speedup");
    run->context_switches = field_count(place, "context_switches", MOST_EVENTS);
    run->ipis = field_count(place, "ipis", MOST_EVENTS);
    JsonPlace cpu_time = field_at(place, "cpu_time");
    for (size_t activity = 0; activity < ACTIVITY_COUNT; activity++)
        run->cpu_time[activity] = field_amount(&cpu_time, ACTIVITY_NAMES[activity]);
    run->source = field_text(field_at(place, "source"));
    run->baseline = field_text(field_at(place, "baseline"));
    run->throughput_ratio = field_amount(place, "throughput_ratio");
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
