/* What the commands that start from several files of results have in common. */
#pragma once

#include "cli/options.h"

/* Makes one set of results from the inputs, which outlive it. It is freed either way. */
typedef bool Combiner(const Options *options, Results *inputs, Results *results, Error *error);

bool combine_inputs(const Options *options, Combiner *combine, Error *error);
