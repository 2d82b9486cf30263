/* What `record` and `predict` share: running the command, and keeping its trace. */
#pragma once

#include <limits.h>

#include "base/output.h"
#include "capture/history/warnings.h"
#include "capture/launch/same_input.h"
#include "cli/options.h"

typedef struct {
    char trace[PATH_MAX]; /* a failed command's may go elsewhere than was asked */
    CommandEnd end;
    bool has_left_processes;
    char *replaced, *old_copy; /* of a trace that is written while the command runs on; or NULL */
    SameInput *input;          /* NULL unless the command may be run again */
} Recording;

/* Refuses what would go wrong later, before anything is run. It must be closed either way. */
bool recording_open(Recording *recording, const Options *options, const char *trace, Error *error);
void recording_close(Recording *recording);

/* One for each way of watching. */
bool record_program(const Options *options, Recording *recording, Error *error);
bool record_instructions(const Options *options, Recording *recording, Error *error);
bool record_kernel(const Options *options, Recording *recording, Error *error);

/* For those, in place of output_finish, once the recording has its `end`. */
bool recording_keep(Recording *recording, Output *output, bool is_whole, Error *error);

/* Once a command that outlived its window has ended. If it failed, the old trace is put back. */
void recording_settle(Recording *recording);

/* These print nothing for `predict`, whose results have it all. */
void report_warnings(const Options *options, const Warnings *warnings);
void report_recording(const Options *options, const Recording *recording,
                      const CaptureSummary *summary);
void report_failure(const Options *options, const Recording *recording);
