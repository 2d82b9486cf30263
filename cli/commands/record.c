/* smpsim record */
#include <math.h>

#include "capture/launch/calibrate.h"
#include "capture/sources/deep/session.h"
#include "capture/sources/preload/export.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/recording.h"

static bool write_trace(Recording *recording, Watch *watch, const RecordingFacts *facts,
                        CaptureSummary *summary, Error *error) {
    Output output;
    return output_open(&output, recording->trace, NULL, error) &&
           recording_keep(recording, &output,
                          export_recording(watch, facts, output.stream, summary, error), error);
}

static bool check_window(const Recording *recording, const Watch *watch, RecordedWindow window,
                         Error *error) {
    if (window.recorded_ns > 0)
        return true;
    error_set(error, ERROR_INPUT,
              "--delay: nothing was recorded, since the command ended after only %.3g s",
              (double)(watch->child.ended_ns - watch->child.began_ns) / 1e9);
    if (command_has_failed(recording->end))
        error_append(error, ", with status %d", (int)recording->end.status);
    else
        error_append(error, "; if it starts a daemon, have that stay in the foreground");
    return false;
}

static void wait_for_end(const Options *options, Recording *recording, Watch *watch) {
    if (watch->child.has_ended)
        return;
    bool had_failed = command_has_failed(recording->end);
    fputs("smpsim: the window has closed; waiting for the command to end\n", stderr);
    watch_wait(watch, INFINITY);
    recording->end = child_end(&watch->child);
    recording_settle(recording);
    if (!had_failed)
        report_failure(options, recording);
}

/* `deep` is NULL for a plain recording. */
static bool record(const Options *options, DeepSession *deep, Recording *recording, Error *error) {
    RecordingFacts facts = {options->program[0], .traced = deep ? &deep->run : NULL};
    WatchOptions wanted = {deep ? deep->command : options->program,
                           WATCH_RECORD,
                           .told_cpus = (uint32_t)options->told_cpus,
                           .runs_on_one_cpu = options->runs_on_one_cpu || deep,
                           .is_delayed = options->delay_ns > 0,
                           .is_deep = deep,
                           .input = recording->input};
    Watch watch;
    Calibration calibration = {.count = 0};
    if (!calibrate_rounds(&calibration, options->duration_ns > 0 ? MOST_ROUNDS : MOST_ROUNDS / 2,
                          QUICK_TRIALS, error))
        return false;
    Machine host = calibration_range(&calibration).usual;
    wanted.sampled_on = deep ? NULL : &host;
    if (!watch_start(&watch, wanted, error))
        return false;
    facts.window = record_window(&watch, options->delay_ns, options->duration_ns);
    recording->end = child_end(&watch.child);
    recording->has_left_processes = facts.window.left_running > 0;
    if (watch.child.has_ended) /* else it may still be writing to the terminal */
        progress_begin("Writing the trace");
    calibrate_rounds(&calibration, MOST_ROUNDS, QUICK_TRIALS, &(Error){0}); /* any that are left */
    facts.costs = calibration_range(&calibration);
    CaptureSummary summary = {0};
    bool is_written =
        check_window(recording, &watch, facts.window, error) &&
        (!deep || deep_digest(deep, &watch, &facts, options->step_ns, &summary.warnings, error)) &&
        write_trace(recording, &watch, &facts, &summary, error);
    progress_clear();
    if (is_written)
        report_recording(options, recording, &summary);
    warnings_free(&summary.warnings);
    wait_for_end(options, recording, &watch);
    watch_free(&watch);
    return is_written;
}

bool record_program(const Options *options, Recording *recording, Error *error) {
    if (options->kernel)
        return record_kernel(options, recording, error);
    if (options->traces_instructions)
        return record_instructions(options, recording, error);
    if (!options->is_deep)
        return record(options, NULL, recording, error);
    DeepSession deep;
    Rerun rerun = {options->program, (uint32_t)options->told_cpus, .input = recording->input};
    bool is_done = deep_open(&deep, rerun, error) && record(options, &deep, recording, error);
    deep_close(&deep);
    return is_done;
}

static bool run(const Options *options, int *status, Error *error) {
    if (!options->output)
        return FAIL(error, ERROR_INPUT, "smpsim record: name the trace to write, with -o TRACE");
    if (options->traces_instructions && options->is_deep)
        return FAIL(error, ERROR_INPUT,
                    "smpsim record: give --deep or --instructions, but not both");
    if (!options->traces_instructions &&
        (options->acquirers.count + options->shared_acquirers.count + options->releasers.count >
             0 ||
         options->skips_io_delay))
        return FAIL(error, ERROR_INPUT,
                    "smpsim record: --acquire, --release and --no-io-delay need --instructions");
    Recording recording;
    bool is_done = recording_open(&recording, options, options->output, error) &&
                   record_program(options, &recording, error);
    *status = (int)recording.end.status;
    recording_close(&recording);
    return is_done;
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
