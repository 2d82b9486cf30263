/* Decides whether a recording can be trusted, from what was found that a replay leaves out. */
#pragma once

#include "capture/names/naming.h"
#include "capture/samples/findings.h"
#include "capture/sources/preload/shared.h"

typedef struct {
    const Shared *shared;
    Findings *findings;
    const ProgramNames *names;
    const Machine *machine;
    const char *obstacle;       /* to sampling, or NULL */
    double work_ns;             /* in the trace */
    double traced_kernel_share; /* of that, for a deep recording, which has no samples */
} DoubtEvidence;

void warn_of_doubts(Warnings *warnings, const DoubtEvidence *evidence);
