#include "capture/recording/keeping.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void recording_close(Recording *recording) {
    if (recording->input)
        same_input_close(recording->input);
    free(recording->input);
    free(recording->replaced);
    free(recording->old_copy);
}

static void divert(Recording *recording, const char *path) {
    fprintf(stderr, "smpsim: the command failed, so %s is left as it was, and this trace is %s\n",
            recording->trace, path);
    snprintf(recording->trace, sizeof recording->trace, "%s", path);
}

static bool set_old_trace_aside(Recording *recording, const char *path, Error *error) {
    if (!(recording->replaced = strdup(path)) ||
        !(recording->old_copy = free_name_beside(path, ".old")))
        return FAIL_NO_MEMORY(error);
    return rename(path, recording->old_copy) == 0 ||
           FAIL(error, ERROR_SYSTEM, "%s: cannot replace it: %s", path, strerror(errno));
}

bool recording_keep(Recording *recording, Output *output, bool is_whole, Error *error) {
    if (is_whole && command_has_failed(recording->end))
        is_whole = output_spare_old_file(output, ".failed") || FAIL_NO_MEMORY(error);
    else if (is_whole && recording->end.how == ENDING_RUNNING && output_replaces_data(output))
        is_whole = set_old_trace_aside(recording, output->target, error);
    if (is_whole && output->name != recording->trace)
        divert(recording, output->name);
    return output_finish(output, is_whole, error);
}

void recording_settle(Recording *recording) {
    if (!recording->old_copy)
        return;
    if (access(recording->replaced, F_OK) != 0) { /* the new one could not be written */
        rename(recording->old_copy, recording->replaced);
    } else if (command_has_failed(recording->end)) {
        char *aside = free_name_beside(recording->replaced, ".failed");
        if (aside && rename(recording->replaced, aside) == 0 &&
            rename(recording->old_copy, recording->replaced) == 0)
            divert(recording, aside);
        free(aside);
    } else {
        unlink(recording->old_copy);
    }
}
