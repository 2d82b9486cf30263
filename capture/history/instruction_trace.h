/* Writes a resolved history, whose locks have their names, as a trace of instructions.
 *
 * The branches are too many for memory, so the source has put them in a spool: an instruction trace
 * in which SPOOLED_EVENT marks the place of the current thread's next event in the history. */
#pragma once

#include "capture/history/lock_trace.h"

/* The spool has no other use for these two. A thread's number is the amount. */
#define SPOOLED_EVENT RECORD_COMMIT
#define SPOOLED_THREAD RECORD_CPU

/* A unit of work is an instruction. The summary has its warnings, and gets the rest. */
bool write_instruction_trace(History *history, TraceFacts facts, FILE *out, CaptureSummary *summary,
                             Error *error);
