/* smpsim record */
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "capture/calibrate.h"
#include "capture/deep/session.h"
#include "capture/preload/export.h"
#include "cli/commands/commands.h"
#include "cli/deliver.h"
#include "cli/progress.h"

static bool write_trace(const char *path, Watch *watch, const RecordingFacts *facts,
                        CaptureSummary *summary, Error *error) {
    Output output;
    return output_open(&output, path, NULL, error) &&
           output_finish(&output, export_recording(watch, facts, output.stream, summary, error),
                         error);
}

void report_recording(const Options *options, const CaptureSummary *summary) {
    if (options->command != &RECORD_COMMAND) /* its results have the warnings */
        return;
    for (size_t i = 0; i < summary->warnings.texts.count; i++)
        fprintf(stderr, "warning: %s\n", summary->warnings.texts.items[i]);
    if (isatty(STDERR_FILENO))
        fprintf(stderr,
                "smpsim: recorded %" PRIu64 " acquisitions by %u threads; next, try: smpsim %s\n",
                summary->acquisitions, summary->threads, options->output);
}

static void report(const Options *options, const Watch *watch, const RecordingFacts *facts,
                   const CaptureSummary *summary) {
    if (facts->window.recorded_ns == 0)
        fputs("warning: The command ended before --delay did, so nothing was recorded.\n", stderr);
    if (!watch->has_ended)
        fputs("smpsim: the recording is complete; waiting for the command to end\n", stderr);
    report_recording(options, summary);
}

/* `deep` is NULL for a plain recording. */
static bool record(const Options *options, DeepSession *deep, const char *trace, int *status,
                   Error *error) {
    RecordingFacts facts = {options->program[0], .traced = deep ? &deep->run : NULL};
    WatchOptions wanted = {deep ? deep->command : options->program,
                           WATCH_RECORD,
                           .told_cpus = (uint32_t)options->told_cpus,
                           .runs_on_one_cpu = options->runs_on_one_cpu || deep,
                           .is_delayed = options->delay_ns > 0,
                           .is_deep = deep,
                           .is_profiled = !deep};
    Watch watch;
    Calibration calibration = {.count = 0};
    if (!output_check(trace, error) ||
        !calibrate_rounds(&calibration, options->duration_ns > 0 ? MOST_ROUNDS : MOST_ROUNDS / 2,
                          QUICK_TRIALS, error) ||
        !watch_start(&watch, wanted, error))
        return false;
    facts.window = record_window(&watch, options->delay_ns, options->duration_ns);
    if (watch.has_ended) /* else it may still be writing to the terminal */
        progress_begin("Writing the trace");
    calibrate_rounds(&calibration, MOST_ROUNDS, QUICK_TRIALS, &(Error){0}); /* any that are left */
    facts.costs = calibration_range(&calibration);
    CaptureSummary summary = {0};
    bool is_written =
        (!deep || deep_digest(deep, &watch, &facts, options->step_ns, &summary.warnings, error)) &&
        write_trace(trace, &watch, &facts, &summary, error);
    progress_clear();
    if (is_written)
        report(options, &watch, &facts, &summary);
    warnings_free(&summary.warnings);
    watch_wait(&watch, INFINITY);
    *status = watch.status;
    watch_free(&watch);
    return is_written;
}

bool record_program(const Options *options, const char *trace, int *status, Error *error) {
    if (options->step_ns > 0 && !options->is_deep && !options->kernel)
        return FAIL(error, ERROR_INPUT, "--step: it needs --deep%s",
                    options->command == &RECORD_COMMAND ? ", --instructions or --kernel"
                                                        : " or --kernel");
    if (options->step_ns > 1e6)
        return FAIL(error, ERROR_INPUT, "--step: expected one instruction's time, up to 1ms");
    if (options->kernel)
        return record_kernel(options, trace, status, error);
    if (!options->is_deep)
        return record(options, NULL, trace, status, error);
    DeepSession deep;
    bool is_done = deep_open(&deep, options->program, (uint32_t)options->told_cpus, error) &&
                   record(options, &deep, trace, status, error);
    deep_close(&deep);
    return is_done;
}

static bool run(const Options *options, int *status, Error *error) {
    if (!options->output)
        return FAIL(error, ERROR_INPUT, "smpsim record: name the trace to write, with -o TRACE");
    if (options->traces_instructions && options->is_deep)
        return FAIL(error, ERROR_INPUT,
                    "smpsim record: give --deep or --instructions, but not both");
    if (options->traces_instructions && !options->kernel)
        return record_instructions(options, status, error);
    if (options->acquirers.count + options->shared_acquirers.count + options->releasers.count > 0 ||
        options->skips_io_delay)
        return FAIL(error, ERROR_INPUT,
                    "smpsim record: --acquire, --release and --no-io-delay need --instructions");
    return record_program(options, options->output, status, error);
}

const Command RECORD_COMMAND = {
    "record",
    FOR_RECORD,
    true,
    run,
    .help = "Usage: smpsim record -o TRACE [OPTION]... -- COMMAND...\n"
            "\n"
            "Runs a command, records its threads and locks, and passes on its exit status.\n",
    .examples = "Examples:\n"
                "  smpsim record -o pigz.trace --as-cpus 32 --one-cpu -- pigz -k big.tar\n"
                "  smpsim record -o db.trace --instructions --acquire get --release put -- ./db\n"};
