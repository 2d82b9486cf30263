/* What `record` and `predict` share: running the command, and keeping its trace. */
#pragma once

#include "capture/recording/record.h"
#include "cli/options.h"

/* Refuses what would go wrong later, before anything is run. It must be closed either way. */
bool recording_open(Recording *recording, const Options *options, const char *trace, Error *error);

/* One for each way of watching. */
bool record_program(const Options *options, Recording *recording, Error *error);
bool record_instructions(const Options *options, Recording *recording, Error *error);
bool record_kernel(const Options *options, Recording *recording, Error *error);

/* These print nothing for `predict`, whose results have it all. */
void report_warnings(const Options *options, const Warnings *warnings);
void report_recording(const Options *options, const Recording *recording,
                      const CaptureSummary *summary);
void report_failure(const Options *options, const Recording *recording);
