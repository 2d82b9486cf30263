/* smpsim merge */
#include "results/merge.h"

#include "cli/commands.h"
#include "cli/inputs.h"

static bool combine(const Options *options, Results *inputs, Results *results, Error *error) {
    return merge_shards(inputs, options->inputs.items, options->inputs.count, results, error);
}

static bool run(const Options *options, int *status, Error *error) {
    (void)status;
    if (options->inputs.count == 0)
        return FAIL(error, ERROR_INPUT, "smpsim merge: name the files that --shard wrote");
    return combine_inputs(options, combine, error);
}

const Command MERGE_COMMAND = {
    "merge",
    FOR_MERGE,
    false,
    run,
    .help = "Usage: smpsim merge SHARD.json... [OPTION]...\n"
            "\n"
            "Joins the shards of a sweep, in any order, into exactly what the whole sweep\n"
            "would have given. It refuses a shard that is missing, repeated, partial or from\n"
            "another sweep.\n",
    .examples = "Example:\n"
                "  parallel smpsim oltp.lua --shard {}/4 -o part{}.json ::: 1 2 3 4\n"
                "  smpsim merge part*.json -o oltp.json\n"};
