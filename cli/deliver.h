/* Writing results where, and as, the options say. */
#pragma once

#include "base/output.h"
#include "cli/options.h"

/* Fails now if delivering would, so that a long run is not wasted. */
bool deliver_check(const Options *options, Error *error);

/* For a command that runs a program. False if its results go there, in a form that a script reads.
 */
bool stderr_is_for_people(const Options *options);

bool deliver(const Options *options, const Results *results, FILE *usual, Error *error);

/* Fails if two outputs are one file, or if one would replace the program that is to be run. */
bool check_output_names(const Options *options, Error *error);

/* Fails if an output would replace this input. */
bool refuse_to_overwrite(const Options *options, const char *input, Error *error);
