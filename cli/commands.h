/* What smpsim can do. Each command has its own file. */
#pragma once

#include "cli/options.h"

extern const Command SIMULATE_COMMAND, RECORD_COMMAND, MONITOR_COMMAND, PREDICT_COMMAND,
    ANALYZE_COMMAND, COMPARE_COMMAND, EXPLAIN_COMMAND, ADVISE_COMMAND, CALIBRATE_COMMAND,
    CONVERT_COMMAND, MERGE_COMMAND;

bool answer_question(const Options *options, Error *error);
