/* Fields that are absent are unknown, and those that a later release added are passed over. */
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "results/formats/json.h"
#include "results/formats/json_run_reader.h"

typedef struct {
    Source *source;
    Error *error;
    bool has_failed;
} Feed;

static size_t feed_bytes(void *buffer, size_t room, void *context) {
    Feed *feed = context;
    size_t got;
    feed->has_failed = !source_read_bytes(feed->source, buffer, room, &got, feed->error);
    return feed->has_failed ? (size_t)-1 : got;
}

static json_t *parse(Source *source, Error *error) {
    Feed feed = {source, .error = error};
    json_error_t problem;
    json_t *top = json_load_callback(feed_bytes, &feed, 0, &problem);
    if (top && !feed.has_failed)
        return top;
    json_decref(top);
    if (feed.has_failed)
        return NULL;
    if (!problem.text[0] || json_error_code(&problem) == json_error_out_of_memory)
        (void)FAIL_NO_MEMORY(error);
    else
        error_set(error, ERROR_INPUT, "%s:%d: the results are %s: %s", source->path, problem.line,
                  json_error_code(&problem) == json_error_premature_end_of_input ? "truncated"
                                                                                 : "not valid JSON",
                  problem.text);
    return NULL;
}

static void check_format(const JsonPlace *top) {
    const char *format = field_text(field_at(top, "format"));
    if (!format || strcmp(format, RESULTS_FORMAT) != 0)
        field_refuse(field_at(top, "format"),
                     "these are not results, which have \"format\": \"" RESULTS_FORMAT "\"");
    if (field_amount(top, "version") != RESULTS_VERSION)
        field_refuse(field_at(top, "version"),
                     "this smpsim reads version 1 of the results; use a newer one");
}

/* The warnings are among the notes, in the same order. */
static void read_notes(const JsonPlace *top, Results *results) {
    JsonPlace notes = field_at(top, "notes");
    JsonPlace warnings = field_at(top, "warnings");
    for (size_t i = 0, next_warning = 0; i < field_length(notes); i++) {
        Note note = {field_text(item_at(&notes, i)),
                     .is_warning = json_equal(item_at(&notes, i).value,
                                              item_at(&warnings, next_warning).value)};
        next_warning += note.is_warning;
        if (note.text)
            field_need(top, results_add_note(results, note) ? results : NULL);
    }
}

/* NULL if it is absent. */
static void *read_list(const JsonPlace *top, const char *key, ResultFields fields, size_t item_size,
                       size_t *count, Arena *arena) {
    JsonPlace list = field_at(top, key);
    char *items =
        list.value ? field_need(top, ARENA_NEW(arena, char, field_length(list) * item_size)) : NULL;
    for (; items && *count < field_length(list); ++*count) {
        JsonPlace item = item_at(&list, *count);
        json_read_fields(&item, fields, items + *count * item_size);
    }
    return items;
}

static void read_advice(const JsonPlace *top, Results *results) {
    Arena *arena = &results->arena;
    results->advice =
        read_list(top, "advice", ADVICE_FIELDS, sizeof(Advice), &results->advice_count, arena);
    if (!results->advice)
        return;
    results->has_advice = true;
    results->conclusion = field_text(field_at(top, "conclusion"));
    results->next_limit = field_text(field_at(top, "next_limit"));
    results->serial = read_list(top, "serial", SERIAL_FIELDS, sizeof(SerialRoutine),
                                &results->serial_count, arena);
    results->course =
        read_list(top, "course", SLICE_FIELDS, sizeof(Slice), &results->slice_count, arena);
}

static Shard read_shard(JsonPlace place) {
    if (!place.value)
        return (Shard){0};
    uint64_t index = field_count(&place, "index", MAX_RUNS);
    uint64_t count = field_count(&place, "count", MAX_RUNS);
    uint64_t runs = field_count(&place, "sweep_runs", MAX_RUNS);
    uint64_t fingerprint = strtoull(field_name(&place, "fingerprint"), NULL, 16);
    if (index == 0 || index > count || count > MAX_RUNS || runs == 0 || runs > MAX_RUNS)
        field_refuse(place, "expected an index from 1 to its count, and the number of sweep_runs");
    return (Shard){(uint32_t)index, (uint32_t)count, runs, fingerprint};
}

/* A file does not state its sort, which follows from what it holds. */
static ResultsSort sort_of(const Results *results) {
    if (results->run_count == 0)
        return SORT_SWEEP;
    if (results->runs[0].baseline)
        return SORT_COMPARISON;
    if (results->findings)
        return SORT_EXPLANATION;
    if (strcmp(results->source, "analysis") == 0)
        return SORT_ANALYSIS;
    return isnan(results->runs[0].throughput) ? SORT_LOCKS : SORT_SWEEP;
}

/* A server that was stopped after its window has a signal too, but did not fail. */
static void read_command(const JsonPlace *top, Results *results) {
    json_read_fields(top, COMMAND_FIELDS, results);
    if (results->command.status == UNKNOWN_COUNT)
        return;
    bool has_failed = json_is_true(json_object_get(field_at(top, "command").value, "failed"));
    results->command.how = !has_failed               ? ENDING_STOPPED
                           : results->command.signal ? ENDING_KILLED
                                                     : ENDING_EXITED;
}

static void read_results(const JsonPlace *top, Results *results) {
    check_format(top);
    results->source = field_name(top, "source");
    results->name = field_name(top, "name");

    results->version = field_text(field_at(top, "smpsim_version"));
    json_read_fields(top, RESULTS_FIELDS, results);
    read_command(top, results);
    json_read_fields(top, RANGE_FIELDS, results);
    json_read_fields(top, CHECK_FIELDS, results);
    results->shard = read_shard(field_at(top, "shard"));
    read_notes(top, results);
    read_advice(top, results);
    results->findings = read_list(top, "explanation", FINDING_FIELDS, sizeof(Finding),
                                  &results->finding_count, &results->arena);
    JsonPlace runs = field_at(top, "runs");
    if (field_length(runs) == 0 && results->shard.count == 0)
        field_refuse(runs, "there are none");
    results->runs = field_need(top, calloc(field_length(runs) + 1, sizeof(Run)));
    while (!top->reading->has_failed && results->run_count < field_length(runs)) {
        JsonPlace run = item_at(&runs, results->run_count);
        json_read_run(&run, field_amount(top, "step_ns"), &results->runs[results->run_count++]);
    }
    results->sort = sort_of(results);
}

bool json_read(Source *source, Results *results, Error *error) {
    *results = (Results){0};
    JsonReading reading = {source->path, &results->arena, .error = error};
    JsonPlace top = {parse(source, error), .reading = &reading};
    if (!top.value)
        return false;
    if (json_is_object(top.value))
        read_results(&top, results);
    else
        reading.has_failed =
            !FAIL(error, ERROR_INPUT, "%s:1: these are not results, which are a JSON object",
                  source->path);
    json_decref(top.value);
    return !reading.has_failed;
}
