#include "tests/fuzz/fuzz.h"

#include "analysis/compare.h"
#include "analysis/theory/analyze.h"
#include "results/formats/lock_stat.h"
#include "results/merge.h"
#include "traces/trace.h"

typedef struct {
    FILE *stream;
    char path[32];
} Scratch;

static FILE *empty(Scratch *scratch) {
    if (!scratch->stream) {
        int file = memfd_create("fuzz", 0);
        scratch->stream = fdopen(file, "w");
        snprintf(scratch->path, sizeof scratch->path, "/proc/self/fd/%d", file);
    }
    if (!scratch->stream || fseek(scratch->stream, 0, SEEK_SET) != 0 ||
        ftruncate(fileno(scratch->stream), 0) != 0)
        abort();
    return scratch->stream;
}

static void require(bool is_true, const Error *error) {
    if (is_true)
        return;
    fprintf(stderr, "%s\n", error->message);
    abort();
}

const char *fuzz_file(const void *data, size_t size) {
    static Scratch input;
    fwrite(data, 1, size, empty(&input));
    fflush(input.stream);
    return input.path;
}

static void write_every_way(const Results *results) {
    static Scratch output;
    for (Show show = 0; show <= SHOW_FINDINGS; show++) {
        table_write(empty(&output), results, show);
        csv_write(output.stream, results, show);
    }
    html_write(empty(&output), results, SHOW_SUMMARY);
    report_as_lock_stat(empty(&output), results, SHOW_SUMMARY);
    report_as_json(empty(&output), results, SHOW_SUMMARY);
}

static void copy_and_load(const char *path, bool is_extracted, bool is_binary) {
    static Scratch copy;
    Error error;
    TraceReader reader;
    TraceWriter writer;
    require(trace_reader_open(&reader, path, &error), &error);
    trace_writer_open(&writer, empty(&copy), trace_header_of_copy(&reader, is_extracted),
                      is_binary);
    require(trace_copy(&reader, &writer, NULL, &error) && trace_writer_close(&writer, &error),
            &error);
    trace_reader_close(&reader);
    fflush(copy.stream);
    Program *program = trace_load((const char *[]){copy.path}, 1, 1, false, &error);
    require(program != NULL, &error);
    program_free(program);
}

void fuzz_trace(const char *path) {
    Error error;
    Program *program = trace_load(&path, 1, 1, false, &error);
    for (int form = 0; program && form < 3; form++)
        copy_and_load(path, form == 2, form == 1);
    program_free(program);
    ScenarioRequest request = {.traces = &path, .trace_count = 1, .cpus = "3", .salvages = true};
    Scenario scenario;
    Results results;
    if (!scenario_load(&request, &scenario, &error))
        return;
    if (analyze(&scenario, (SweepOptions){.jobs = 1}, &results, &error))
        write_every_way(&results);
    results_free(&results);
    scenario_free(&scenario);
}

static void read_back(const Results *results) {
    static Scratch stored;
    report_as_json(empty(&stored), results, SHOW_SUMMARY);
    fflush(stored.stream);
    Results again;
    Error error;
    require(results_load(stored.path, &again, &error), &error);
    results_free(&again);
}

static void make_scenario(Results *results) {
    static Scratch lua;
    Run *run = results->runs;
    if (results->run_count != 1 || run->lock_count == 0 ||
        !(count_as_number(run->locks[0].counters.acquisitions) > 0))
        return;
    run->cpus = 4;
    run->elapsed = 1e9;
    lock_stat_write_scenario(empty(&lua), results, &(const char *){NULL});
}

void fuzz_results(const char *path) {
    Results inputs[2] = {0};
    Results joined = {0};
    Error error;
    if (results_load(path, &inputs[0], &error) && results_load(path, &inputs[1], &error)) {
        write_every_way(&inputs[0]);
        read_back(&inputs[0]);
        make_scenario(&inputs[0]);
        if (inputs[0].shard.count > 0 ? merge_shards(inputs, &path, 1, &joined, &error)
                                      : compare(inputs, (const char *[]){"a", "b"}, 2, &joined))
            write_every_way(&joined);
    }
    results_free(&joined);
    results_free(&inputs[0]);
    results_free(&inputs[1]);
}
