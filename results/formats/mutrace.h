/* The report of mutrace, which times the holds of a program's mutexes. */
#pragma once

#include "base/source.h"
#include "results/results.h"

bool mutrace_has_heading(const char *text);

/* The results must be freed either way. */
bool mutrace_read(Source *source, Results *results, Error *error);
