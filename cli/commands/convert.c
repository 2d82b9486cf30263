/* smpsim convert */
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/deliver.h"
#include "results/formats/load.h"
#include "results/formats/lock_stat.h"
#include "traces/trace.h"

static bool is_format(const Options *options, const char *name) {
    return options->format && strcasecmp(options->format, name) == 0;
}

static bool is_text_wanted(const Options *options, bool is_input_binary) {
    if (is_format(options, "text") || is_format(options, "binary"))
        return is_format(options, "text");
    if (!options->output || matches_pattern("*.txt", options->output))
        return true;
    return (is_input_binary || is_format(options, "locks")) &&
           !matches_pattern("*.bin", options->output);
}

static bool write_trace(const Options *options, TraceReader *reader, Error *error) {
    if (options->format && !is_format(options, "text") && !is_format(options, "binary") &&
        !is_format(options, "locks"))
        return FAIL(error, ERROR_INPUT,
                    "--format: \"%s\" is not a form of trace; choose from text, binary, locks",
                    options->format);
    if (options->cpus || options->elapsed_ns > 0)
        return FAIL(error, ERROR_INPUT,
                    "%s: this is a trace, and --cpus and --elapsed are for results and lock_stat",
                    reader->source.path);
    Output output;
    if (!output_open(&output, options->output, stdout, error))
        return false;
    TraceWriter writer;
    trace_writer_open(&writer, output.stream,
                      trace_header_of_copy(reader, is_format(options, "locks")),
                      !is_text_wanted(options, reader->is_binary));
    Error damage = {0};
    bool is_copied = trace_copy(reader, &writer, options->salvages ? &damage : NULL, error);
    if (is_copied && damage.kind != ERROR_NONE)
        fprintf(stderr, "warning: %s\n", damage.message);
    writer.has_failed |= !is_copied; /* so that a stream does not end as if it were whole */
    return output_finish(&output, trace_writer_close(&writer, is_copied ? error : &(Error){0}),
                         error);
}

static bool parse_cpus(const char *text, uint32_t *cpus, Error *error) {
    double number;
    const char *end = parse_number(text, &number);
    if (!end || *end || number < 1 || number > MAX_CPUS || number != floor(number))
        return FAIL(error, ERROR_INPUT, "--cpus: expected one CPU count, from 1 to %d, not \"%s\"",
                    MAX_CPUS, text);
    *cpus = (uint32_t)number;
    return true;
}

/* An analysis also needs its first run, which is the trace itself. */
static bool keep_runs_on(uint32_t cpus, Results *results, Error *error) {
    size_t needed = results->sort == SORT_ANALYSIS;
    size_t kept = needed;
    uint32_t most = 0;
    for (size_t i = needed; i < results->run_count; i++) {
        most = results->runs[i].cpus > most ? results->runs[i].cpus : most;
        if (results->runs[i].cpus == cpus)
            results->runs[kept++] = results->runs[i];
        else
            run_free(&results->runs[i]);
    }
    results->run_count = kept;
    return kept > needed ||
           FAIL(error, ERROR_INPUT,
                "--cpus: the results have no run on %u CPUs; their largest has %u", cpus, most);
}

/* They describe another tool's machine, and choose among other results' runs. */
static bool apply_cpus_and_elapsed(const Options *options, Results *results, Error *error) {
    uint32_t cpus = 0;
    if (options->cpus && !parse_cpus(options->cpus, &cpus, error))
        return false;
    if (results->sort == SORT_LOCKS && results->run_count == 1 &&
        strcmp(results->source, "monitor") != 0) {
        Run *run = results->runs;
        run->cpus = cpus ? cpus : run->cpus;
        run->elapsed = options->elapsed_ns > 0 ? options->elapsed_ns / run->step_ns : run->elapsed;
        return true;
    }
    const char *path = options->inputs.items[0];
    if (options->elapsed_ns > 0)
        return FAIL(error, ERROR_INPUT, "%s: --elapsed is for other tools' tables alone", path);
    if (cpus && (results->shard.count > 0 || results->sort == SORT_COMPARISON))
        return FAIL(error, ERROR_INPUT, "%s: --cpus cannot choose from a shard or a comparison",
                    path);
    return !cpus || keep_runs_on(cpus, results, error);
}

static bool has_acquisitions(const Run *run) {
    for (size_t i = 0; i < run->lock_count; i++)
        if (count_as_number(run->locks[i].counters.acquisitions) > 0)
            return true;
    return false;
}

static bool write_scenario(const Options *options, const Results *results, Error *error) {
    const char *path = options->inputs.items[0];
    const Run *run = lock_stat_run(results);
    if (strcmp(results->source, "lock_stat") != 0 || !run)
        return FAIL(error, ERROR_INPUT, "%s: only lock_stat can become a scenario", path);
    if (run->cpus == 0 || run->cpus > MAX_CPUS || !(run->elapsed > 0))
        return FAIL(error, ERROR_INPUT,
                    "%s: a scenario needs what lock_stat does not say: give the machine's "
                    "--cpus N, and the --elapsed TIME since the counters were cleared",
                    path);
    if (!has_acquisitions(run))
        return FAIL(error, ERROR_INPUT, "%s: no lock was acquired, so there is nothing to simulate",
                    path);
    Output output;
    const char *warning;
    if (!output_open(&output, options->output, stdout, error))
        return false;
    if (!lock_stat_write_scenario(output.stream, results, &warning)) {
        output_discard(&output);
        return FAIL_NO_MEMORY(error);
    }
    if (warning)
        fprintf(stderr, "warning: %s\n", warning);
    return output_commit(&output, error);
}

static bool is_scenario_wanted(const Options *options) {
    if (options->format)
        return is_format(options, "lua");
    const char *extension = options->output ? strrchr(options->output, '.') : NULL;
    return options->output ? extension && strcasecmp(extension, ".lua") == 0
                           : options->cpus && options->elapsed_ns > 0;
}

/* With the rows that the command which made them would have shown. */
static bool write_results(const Options *options, const Results *results, Error *error) {
    Options own = *options;
    if (own.show == SHOW_SUMMARY && results->has_advice && results->run_count == 1)
        own.show = SHOW_ADVICE;
    if (own.show == SHOW_SUMMARY && results->sort == SORT_EXPLANATION)
        own.show = SHOW_FINDINGS;
    return deliver_check(&own, error) && deliver(&own, results, stdout, error);
}

static bool convert_results(const Options *options, Source *source, Error *error) {
    Results results;
    bool is_done = results_read(source, &results, error) &&
                   apply_cpus_and_elapsed(options, &results, error) &&
                   (is_scenario_wanted(options) ? write_scenario(options, &results, error)
                                                : write_results(options, &results, error));
    results_free(&results);
    return is_done;
}

static bool start_trace(TraceReader *reader, Error *error) {
    bool seems_a_trace = strcasestr(reader->source.next, "smpsim") != NULL;
    if (trace_reader_start(reader, error))
        return true;
    if (!seems_a_trace && !reader->is_binary)
        error_append(error, "\nBesides traces, smpsim convert reads " RESULTS_FORMATS ".");
    return false;
}

static bool run(const Options *options, int *status, Error *error) {
    (void)status;
    if (options->inputs.count != 1)
        return FAIL(error, ERROR_INPUT, "smpsim convert: name one file to convert");
    TraceReader reader = {0};
    if (!refuse_to_overwrite(options, options->inputs.items[0], error) ||
        !source_open(&reader.source, options->inputs.items[0], error))
        return false;
    bool is_done = results_are_recognized(&reader.source)
                       ? convert_results(options, &reader.source, error)
                       : start_trace(&reader, error) && write_trace(options, &reader, error);
    trace_reader_close(&reader);
    return is_done;
}

const Command CONVERT_COMMAND = {
    "convert",
    FOR_CONVERT,
    false,
    run,
    .help = "Usage: smpsim convert TRACE [-o FILE] [--format text|binary|locks] [--salvage]\n"
            "       smpsim convert RESULTS [-o FILE] [--format F] [--show ROWS] [--cpus N]\n"
            "       smpsim convert LOCK_STAT --cpus N --elapsed TIME -o SCENARIO.lua\n"
            "\n"
            "Turns a binary trace into text, or back. Standard output and a FILE that ends\n"
            "in .txt get text, and one that ends in .bin gets binary. Turns JSON results,\n"
            "Linux's lock_stat, perf lock contention or mutrace into any format of results,\n"
            "and lock_stat into a scenario.\n",
    .examples = "Examples:\n"
                "  smpsim convert app.trace -o app.txt\n"
                "  smpsim convert oltp.json -o oltp.html\n"
                "  smpsim convert /proc/lock_stat --cpus 8 --elapsed 60s -o kernel.lua\n"};
