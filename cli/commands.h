/* What smpsim can do. Each command has its own file. */
#pragma once

#include "cli/options.h"

extern const Command SIMULATE_COMMAND, RECORD_COMMAND, MONITOR_COMMAND, PREDICT_COMMAND,
    CALIBRATE_COMMAND, CONVERT_COMMAND;

bool answer_question(const Options *options, Error *error);

/* The two halves of `predict`. Results with no -o go to `usual`. */
bool record_program(const Options *options, const char *trace, int *status, Error *error);
bool simulate_inputs(const Options *options, FILE *usual, Error *error);
