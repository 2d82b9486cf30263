/* smpsim record --instructions */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/launch/calibrate.h"
#include "capture/sources/valgrind/instructions/tracing.h"
#include "cli/recording.h"

static bool list_routines(const Options *options, Routines *routines, Error *error) {
    static const struct {
        CallEffect effect;
        const char *option;
    } roles[] = {{DOES_ACQUIRE, "--acquire"},
                 {DOES_ACQUIRE_SHARED, "--acquire-shared"},
                 {DOES_RELEASE, "--release"}};
    const Texts *lists[] = {&options->acquirers, &options->shared_acquirers, &options->releasers};
    if ((lists[0]->count + lists[1]->count > 0) != (lists[2]->count > 0))
        return FAIL(error, ERROR_INPUT,
                    "smpsim record: name routines with both --acquire and --release");
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        for (size_t k = 0; k < lists[i]->count; k++) {
            if (!routines_add_own(routines, lists[i]->items[k], roles[i].effect, error)) {
                error_prefix(error, "%s: ", roles[i].option);
                return false;
            }
        }
    }
    routines_add_glibc(routines);
    return true;
}

static void report(const Options *options, const Recording *recording,
                   const TracingSummary *summary, double step_ns) {
    report_failure(options, recording);
    report_warnings(options, &summary->capture.warnings);
    if (isatty(STDERR_FILENO))
        fprintf(stderr,
                "smpsim: traced %" PRIu64 " instructions, taken as %.2g ns each, and %" PRIu64
                " acquisitions by %u threads; next, try: smpsim analyze %s\n",
                summary->instructions, step_ns, summary->capture.acquisitions,
                summary->capture.threads, recording->trace);
}

static bool write_trace(const Options *options, TracingOptions wanted, Recording *recording,
                        Error *error) {
    Output output;
    if (!output_open(&output, recording->trace, NULL, error))
        return false;
    wanted.out = output.stream;
    TracingSummary summary;
    bool is_traced = trace_instructions(wanted, &summary, error);
    recording->end = summary.end;
    bool is_written = recording_keep(recording, &output, is_traced, error);
    if (is_written)
        report(options, recording, &summary, wanted.step_ns);
    warnings_free(&summary.capture.warnings);
    return is_written;
}

bool record_instructions(const Options *options, Recording *recording, Error *error) {
    if (options->delay_ns > 0 || options->duration_ns > 0)
        return FAIL(error, ERROR_INPUT,
                    "--instructions: it traces a whole run, and takes no --delay or --duration");
    Routines *routines = calloc(1, sizeof *routines);
    TracingOptions wanted = {options->program, routines, (uint32_t)options->told_cpus,
                             options->step_ns > 0 ? options->step_ns : calibrate_instruction_ns(),
                             .delays_io = !options->skips_io_delay};
    bool is_done = (routines || FAIL_NO_MEMORY(error)) && list_routines(options, routines, error) &&
                   calibrate(MOST_ROUNDS, QUICK_TRIALS, &wanted.machine, error) &&
                   write_trace(options, wanted, recording, error);
    free(routines);
    return is_done;
}
