/* smpsim record --kernel, and the recording of predict --kernel */
#include "capture/launch/calibrate.h"
#include "capture/sources/qemu/import.h"
#include "cli/recording.h"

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

static bool write_trace(const Options *options, Recording *recording, Observation *observation,
                        Error *error) {
    Output output;
    bool is_written = output_open(&output, recording->trace, NULL, error) &&
                      recording_keep(recording, &output,
                                     observation_write(observation, output.stream, error), error);
    if (is_written)
        report_recording(options, recording, &observation->summary);
    return is_written;
}

bool record_kernel(const Options *options, Recording *recording, Error *error) {
    Calibration calibration = {.count = 0};
    if (!check_options(options, error) ||
        !calibrate_rounds(&calibration, MOST_ROUNDS, QUICK_TRIALS, error))
        return false;
    KernelTiming timing = {options->step_ns > 0 ? options->step_ns : calibrate_instruction_ns(),
                           .is_step_given = options->step_ns > 0};
    Emulation emulation = {options->kernel, options->program,
                           .cpus = options->told_cpus ? (uint32_t)options->told_cpus
                                                      : USUAL_GUEST_CPUS};
    bool has_run = emulation_run(&emulation, error);
    recording->end = emulation.end;
    Observation observation;
    observation_init(&observation, calibration_range(&calibration));
    bool is_done = has_run && observe_kernel(&observation, &emulation, timing, error) &&
                   write_trace(options, recording, &observation, error);
    observation_free(&observation);
    emulation_free(&emulation);
    return is_done;
}
