/* Runs a command, passes signals on to it, and finds out how it ended. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/command_end.h"
#include "capture/launch/same_input.h"

typedef struct {
    char *const *command;
    char **environment;
    uint32_t cpus; /* that it may run on; 0 for all that we may */
    bool discards_output;
    SameInput *input; /* if it may be run again; else NULL */
    bool is_sampled;
} ChildOptions;

typedef struct {
    pid_t id;
    SameInput *input;
    bool has_ended, has_outlived_window;
    int wait_status;
    int interrupting_signal; /* the first that asked smpsim to end, or 0 */
    struct rusage usage;
    uint64_t began_ns, ended_ns;
    sigset_t old_mask;
    sigset_t early_signals; /* that came while it was being started */
} Child;

/* From here until child_free, signals that would end smpsim are kept for the command instead. */
void child_init(Child *child);
bool child_start(Child *child, ChildOptions options, Error *error);

double child_age_ns(const Child *child);

/* Waits until it ends, and returns true; or until it has that age. */
bool child_wait(Child *child, double until_ns);

/* These two are for a source that waits for the command by itself. The first waits for a signal,
 * and passes that on if it is the command's. */
void child_await_signal(Child *child, double patience_ns);
void child_note_end(Child *child, int wait_status);

CommandEnd child_end(const Child *child);

void child_free(Child *child);
