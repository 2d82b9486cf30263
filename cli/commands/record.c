/* smpsim record */
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/recording.h"

typedef struct {
    const Options *options;
    bool has_outlived_window;
} Reporter;

/* A command that runs on may still be writing to the terminal. */
static void on_writing(void *context, const Recording *recording) {
    (void)context;
    if (recording->end.how != ENDING_RUNNING)
        progress_begin("Writing the trace");
}

static void on_written(void *context, const Recording *recording, const CaptureSummary *summary) {
    Reporter *reporter = context;
    progress_clear();
    if (summary)
        report_recording(reporter->options, recording, summary);
    reporter->has_outlived_window = recording->end.how == ENDING_RUNNING;
    if (reporter->has_outlived_window)
        fputs("smpsim: the window has closed; waiting for the command to end\n", stderr);
}

bool record_program(const Options *options, Recording *recording, Error *error) {
    if (options->kernel)
        return record_kernel(options, recording, error);
    if (options->traces_instructions)
        return record_instructions(options, recording, error);
    Reporter reporter = {options, .has_outlived_window = false};
    RecordRequest request = {.command = options->program,
                             .told_cpus = (uint32_t)options->told_cpus,
                             .delay_ns = options->delay_ns,
                             .duration_ns = options->duration_ns,
                             .step_ns = options->step_ns,
                             .runs_on_one_cpu = options->runs_on_one_cpu,
                             .is_deep = options->is_deep,
                             .supervises = options->supervises,
                             .is_temporary = options->command == &PREDICT_COMMAND && !options->keep,
                             .is_for_one_answer = options->command == &PREDICT_COMMAND,
                             .on_writing = on_writing,
                             .on_written = on_written,
                             .context = &reporter};
    bool is_done = record_command(&request, recording, error);
    if (reporter.has_outlived_window)
        report_failure(options, recording);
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
