/* Linux's /proc/lock_stat. docs/monitor.md says how its columns map to results. */
#pragma once

#include <stdio.h>

#include "base/source.h"
#include "results/results.h"

/* Whether a line of the text is a whole row of version 0.4. */
bool lock_stat_has_row(const char *text);

/* Reads version 0.3 or 0.4 as one run, in steps of 1 ns. The results must be freed either way. */
bool lock_stat_read(Source *source, Results *results, Error *error);

/* Write errors are left on the stream. */
void lock_stat_write(FILE *out, const Results *results);

/* The one run that the layout has room for: the first variant's last. */
const Run *lock_stat_run(const Results *results);

/* The run must know its CPUs and elapsed time, and have acquisitions. Returns false if memory runs
 * out. Sets `warning` if the figures cannot all be true of that machine, else to NULL. */
bool lock_stat_write_scenario(FILE *out, const Results *results, const char **warning);
