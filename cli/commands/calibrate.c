/* smpsim calibrate */
#include "capture/launch/calibrate.h"

#include "base/output.h"
#include "cli/commands.h"
#include "report/machine_file.h"

static bool run(const Options *options, int *status, Error *error) {
    (void)status;
    if (options->inputs.count > 0)
        return FAIL(error, ERROR_INPUT, "smpsim calibrate: name the file to write with -o");
    Machine machine;
    Output output;
    if (!output_check(options->output, error) ||
        !calibrate(options->rounds ? options->rounds : MOST_ROUNDS, FULL_TRIALS, &machine, error) ||
        !output_open(&output, options->output, stdout, error))
        return false;
    calibrate_memory(&machine);
    machine_file_write(output.stream, &machine);
    return output_commit(&output, error);
}

const Command CALIBRATE_COMMAND = {
    "calibrate",
    FOR_CALIBRATE,
    false,
    run,
    .help = "Usage: smpsim calibrate [-o MACHINE.lua]\n"
            "\n"
            "Measures this machine's costs into a machine file. Run it while the machine is\n"
            "otherwise idle.\n",
    .examples = "Example:\n"
                "  smpsim calibrate -o here.lua && smpsim app.trace --machine here.lua\n"};
