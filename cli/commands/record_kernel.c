/* smpsim record --kernel, and the recording of predict --kernel */
#include "capture/qemu/export.h"
#include "cli/commands/commands.h"
#include "cli/deliver.h"

enum { USUAL_GUEST_CPUS = 4 };

static bool check_options(const Options *options, Error *error) {
    if (options->is_deep || options->traces_instructions || options->checks)
        return FAIL(error, ERROR_INPUT,
                    "--kernel: it cannot go with --deep, --instructions or --check");
    if (options->delay_ns > 0 || options->duration_ns > 0)
        return FAIL(error, ERROR_INPUT,
                    "--kernel: it traces a whole run, and takes no --delay or --duration");
    return options->told_cpus <= MOST_GUEST_CPUS ||
           FAIL(error, ERROR_INPUT,
                "--as-cpus: a guest has at most %d CPUs. With commit marks, a "
                "few stand for any number",
                MOST_GUEST_CPUS);
}

static bool write_trace(const Options *options, const char *path, const Emulation *emulation,
                        const KernelTiming *timing, Error *error) {
    Output output;
    CaptureSummary summary = {0};
    bool is_written =
        output_open(&output, path, NULL, error) &&
        output_finish(
            &output, export_kernel_trace(emulation, timing, output.stream, &summary, error), error);
    if (is_written)
        report_recording(options, &summary);
    warnings_free(&summary.warnings);
    return is_written;
}

bool record_kernel(const Options *options, const char *trace, int *status, Error *error) {
    Calibration calibration = {.count = 0};
    if (!check_options(options, error) || !output_check(trace, error) ||
        !calibrate_rounds(&calibration, MOST_ROUNDS, QUICK_TRIALS, error))
        return false;
    KernelTiming timing = {calibration_range(&calibration),
                           options->step_ns > 0 ? options->step_ns : calibrate_instruction_ns(),
                           .is_step_given = options->step_ns > 0};
    Emulation emulation = {options->kernel, options->program,
                           .cpus = options->told_cpus ? (uint32_t)options->told_cpus
                                                      : USUAL_GUEST_CPUS};
    bool is_done =
        emulation_run(&emulation, error) && write_trace(options, trace, &emulation, &timing, error);
    *status = is_done ? emulation.status : *status;
    emulation_free(&emulation);
    return is_done;
}
