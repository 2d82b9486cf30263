/* Turns a scenario or a trace, and the command line, into experiments. This folder is the only code
 * that sees Lua, and Lua has finished when it returns. */
#pragma once

#include <stdio.h>

#include "sim/model.h"

typedef struct {
    const char *path;          /* a scenario; or NULL, and then */
    const char *const *traces; /* the files of one trace */
    size_t trace_count;

    /* The command line's options, or NULL. */
    const char *cpus, *machine, *seed;
    const char *const *assignments; /* each KEY=VALUE */
    size_t assignment_count;

    uint32_t sweep_at_least_to; /* if no CPU counts are given */

    bool needs_interval;  /* so even a recorded replay has several replications by default */
    bool allows_excerpts; /* by default */
    bool has_stand_in;    /* for a trace that is yet to be recorded, whose locks are not known */
    bool salvages;        /* a damaged trace is used as far as it is whole */

    CommandEnd
        command; /* that has just been recorded, if it has ended since its trace was written */

    FILE *print_to; /* where Lua's `print` writes; NULL for nowhere */
    /* Optional. Called with a file's name before its code runs, and with NULL after. Lua cannot
     * interrupt its own library functions, so only the caller can limit their time. */
    void (*watch)(const char *file);
} ScenarioRequest;

/* Leaves the scenario empty on failure. */
bool scenario_load(const ScenarioRequest *request, Scenario *scenario, Error *error);
