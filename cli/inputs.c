#include "cli/inputs.h"

#include <stdlib.h>

#include "cli/deliver.h"
#include "results/formats/load.h"

static bool load_all(const Options *options, Results *inputs, Error *error) {
    for (size_t i = 0; i < options->inputs.count; i++)
        if (!refuse_to_overwrite(options, options->inputs.items[i], error) ||
            !results_load(options->inputs.items[i], &inputs[i], error))
            return false;
    return true;
}

bool combine_inputs(const Options *options, Combiner *combine, Error *error) {
    Results *inputs = calloc(options->inputs.count, sizeof *inputs);
    if (!inputs)
        return FAIL_NO_MEMORY(error);
    Results results = {0};
    bool is_done = deliver_check(options, error) && load_all(options, inputs, error) &&
                   combine(options, inputs, &results, error) &&
                   deliver(options, &results, stdout, error);
    results_free(&results);
    for (size_t i = 0; i < options->inputs.count; i++)
        results_free(&inputs[i]);
    free(inputs);
    return is_done;
}
