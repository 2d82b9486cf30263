/* Records a command from outside, by being its scheduler. One thread runs at a time: the one whose
 * own clock is furthest behind. So the program's runtime chooses as it would on many CPUs. */
#pragma once

#include "capture/launch/child.h"
#include "capture/observation/observation.h"

typedef struct Supervisor Supervisor;

typedef struct {
    char *const *command;
    uint32_t cpus; /* that it is told of */
    double delay_ns, duration_ns;
    SameInput *input; /* if it may be run again; else NULL */
} Supervision;

/* Whether this build, on this processor, has one. */
bool supervisor_exists(void);

/* Refuses a command that would come to harm. From here until supervisor_finish, signals that would
 * end smpsim go to the command instead. */
Supervisor *supervisor_start(Supervision wanted, Observation *observation, Error *error);

/* Returns when the window has closed. The observation is then whole, and is left alone. */
void supervisor_record(Supervisor *supervisor);

/* Runs what is left of the command. It must follow at once, and in the same thread. */
void supervisor_finish(Supervisor *supervisor);

const Child *supervisor_child(const Supervisor *supervisor);
bool supervisor_left_processes(const Supervisor *supervisor);

/* The observation must have been written by now. */
void supervisor_free(Supervisor *supervisor);
