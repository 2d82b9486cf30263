/* What smpsim can do. Each command has its own file. */
#pragma once

#include "capture/sync/warnings.h"
#include "cli/options.h"

extern const Command SIMULATE_COMMAND, RECORD_COMMAND, MONITOR_COMMAND, PREDICT_COMMAND,
    ANALYZE_COMMAND, COMPARE_COMMAND, EXPLAIN_COMMAND, ADVISE_COMMAND, CALIBRATE_COMMAND,
    CONVERT_COMMAND, MERGE_COMMAND;

bool answer_question(const Options *options, Error *error);

bool record_program(const Options *options, const char *trace, int *status, Error *error);
bool record_instructions(const Options *options, int *status, Error *error);
bool record_kernel(const Options *options, const char *trace, int *status, Error *error);
void report_recording(const Options *options, const CaptureSummary *summary);
