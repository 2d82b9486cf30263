/* Lock extraction: finds the lock operations in an instruction trace's branches, and gives them as
 * the records of a lock trace. docs/instruction-tracer.md has the rules.
 *
 * Threads interleave in the one and not in the other, so each thread's events are kept until the
 * file ends. Locks are named only then, too. */
#pragma once

#include "base/source.h"
#include "traces/instructions/symbol_table.h"

/* A record of the lock trace, with the steps before it. */
typedef struct {
    double steps, amount;
    uint64_t line;
    uint32_t type : 8;
    uint32_t is_in_ns : 1;
    uint32_t subject; /* a lock's number, or a text */
    uint32_t detail;  /* a symbol's name for a lock, else a text; may be NO_NAME */
} Extracted;

/* What says which lock an operation is on, from the weakest evidence to the strongest. */
typedef enum { EVIDENCE_NONE, EVIDENCE_STORE, EVIDENCE_ATOMIC, EVIDENCE_ARGUMENT } Evidence;

/* A call of a lock routine that has not returned. */
typedef struct {
    LockRole role;
    AddressSpan caller;
    uint64_t entry, lock, line;
    double steps; /* since it last went round a loop */
    Evidence evidence;
    bool has_failed, has_released, is_nowait;
} Operation;

typedef struct {
    ARRAY(Extracted) events; /* the first starts the thread */
    double steps;            /* since the last event */
    Operation operation;
    ARRAY(Operation) interrupted; /* innermost last */
} BranchStream;

typedef struct {
    Source *source;
    SymbolTable symbols;
    Names texts, stream_names;
    NumberMap locks; /* by address */
    ARRAY(BranchStream) streams;
    BranchStream *current;
    BranchStream declarations; /* records that belong to no thread */
    size_t event_count;
    bool is_in_ns;
} Extractor;

bool extractor_add(Extractor *extractor, const Record *record, Error *error);

/* Gives the sink every record but RECORD_END_OF_FILE, with the source's line set to where each came
 * from. */
bool extractor_finish(Extractor *extractor, RecordSink sink, Error *error);

void extractor_free(Extractor *extractor);
