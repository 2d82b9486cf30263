/* Reasons not to trust what was seen of a program, each with the next step. */
#pragma once

#include "capture/history/statements.h"

typedef struct {
    ARRAY(const char *) texts;
    Doubts doubts; /* that are about the recording, and not in its history */
    Arena arena;
    bool has_failed; /* for lack of memory */
} Warnings;

void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

/* A doubt that has no size: what is missing, and what to do next, in one sentence. */
void warnings_add_doubt(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

/* Those that follow from a resolved history, whichever source made it. Its locks
 * are named, and it covers `duration_ns`, or 0 if that is not known. */
void warnings_add_for_history(Warnings *warnings, const History *history, const Machine *machine,
                              double duration_ns);

/* Writes them into the trace, so that every replay repeats them. */
void warnings_put(const Warnings *warnings, const Statements *out);

void warnings_free(Warnings *warnings);

/* What a source has to tell the user about the trace that it wrote. */
typedef struct {
    uint32_t threads;
    uint64_t acquisitions;
    Warnings warnings;
} CaptureSummary;
