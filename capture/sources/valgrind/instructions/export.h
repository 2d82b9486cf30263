/* Joins a transcript's spool and its history into an instruction trace. */
#pragma once

#include "capture/history/warnings.h"
#include "capture/sources/valgrind/instructions/transcript.h"

typedef struct {
    Machine machine;
    double step_ns;
    CommandEnd end;
} TracingFacts;

/* The transcript is finished, and `spool` is the path of its spool. */
bool export_transcript(Transcript *transcript, const char *spool, const TracingFacts *facts,
                       FILE *out, CaptureSummary *summary, Error *error);
