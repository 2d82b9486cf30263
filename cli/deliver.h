/* Writing results where, and as, the options say. */
#pragma once

#include "base/output.h"
#include "cli/options.h"

/* Fails now if delivering would, so that a long run is not wasted. */
bool deliver_check(const Options *options, Error *error);

bool deliver(const Options *options, const Results *results, FILE *usual, Error *error);

/* Fails if -o or --timeline names this input. */
bool refuse_to_overwrite(const Options *options, const char *input, Error *error);
