/* A recording's trace on the disk. One that is there already is not lost to a failed command's. */
#pragma once

#include <limits.h>

#include "base/command_end.h"
#include "base/output.h"
#include "capture/launch/same_input.h"

typedef struct {
    char trace[PATH_MAX]; /* a failed command's may go elsewhere than was asked */
    CommandEnd end;
    bool has_left_processes;
    char *replaced, *old_copy; /* of a trace that is written while the command runs on; or NULL */
    SameInput *input;          /* NULL unless the command may be run again */
} Recording;

/* In place of output_finish, once the recording has its `end`. */
bool recording_keep(Recording *recording, Output *output, bool is_whole, Error *error);

/* Once a command that outlived its window has ended. If it failed, the old trace is put back. */
void recording_settle(Recording *recording);

void recording_close(Recording *recording);
