/* A run's limit, in words. */
#pragma once

#include <stdio.h>

#include "results/results.h"

/* A phrase that can follow "the limit is". The run has a limit. */
void limit_put(FILE *out, const Run *run);

static inline bool run_has_limit(const Run *run) {
    return run->limit.cause && !limit_is(run->limit, LIMIT_NONE);
}
