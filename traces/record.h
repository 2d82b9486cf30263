/* One statement of a trace, whatever form it is stored in. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef enum { TRACE_OF_LOCKS, TRACE_OF_INSTRUCTIONS } TraceKind;

/* The binary form stores these numbers, so new types go at the end. */
typedef enum {
    RECORD_WORK,
    RECORD_ACQUIRE,
    RECORD_RELEASE,
    RECORD_COMMIT,
    RECORD_ACQUIRE_SHARED,
    RECORD_IOWAIT,
    RECORD_SLEEP,
    RECORD_POST,
    RECORD_WAIT,
    RECORD_BARRIER,
    RECORD_THREAD,
    RECORD_CPU,
    RECORD_LOCK,
    RECORD_UNIT,
    RECORD_ACQUIRE_NOWAIT,
    RECORD_SPAWN,
    RECORD_BEGIN,
    RECORD_END,
    RECORD_JOIN,
    RECORD_GROUP,
    RECORD_MACHINE,
    RECORD_WARNING,
    RECORD_LINES,
    RECORD_BRANCH, /* from here on, in instruction traces only */
    RECORD_LOAD,
    RECORD_STORE,
    RECORD_ATOMIC,
    RECORD_ARGUMENT,
    RECORD_FAILED,
    RECORD_SYMBOL,
    RECORD_ROUTINE,
    RECORD_END_OF_FILE,
} RecordType;

typedef struct {
    RecordType type;
    const char *name;   /* of a lock, thread, event, barrier, symbol, unit or key; or a warning */
    const char *detail; /* a calling routine, a role, a lock's kind or its row; may be NULL */
    double amount;      /* a duration, a CPU or a barrier's count */
    uint64_t address, target;
    uint64_t count; /* of a branch's instructions, or a symbol's bytes */
} Record;

typedef struct {
    bool (*take)(void *context, const Record *record, Error *error);
    void *context;
} RecordSink;

/* What a lock routine does. A wait, as on a condition variable, releases and then acquires. */
typedef enum { ROLE_NONE, ROLE_ACQUIRE, ROLE_ACQUIRE_SHARED, ROLE_RELEASE, ROLE_WAIT } LockRole;

/* Ends with NULL. */
extern const char *const ROLE_NAMES[];

typedef enum {
    OPERAND_NAME = 'n',
    OPERAND_DETAIL = 'd',
    OPERAND_OPTIONAL_DETAIL = 'o',
    OPERAND_TIME = 't',
    OPERAND_COUNT = 'c',
    OPERAND_ADDRESS = 'a',
    OPERAND_TARGET = 'b',
    OPERAND_INTEGER = 'i',
} Operand;

typedef struct {
    const char *keyword;
    const char *operands; /* an Operand for each */
    const char *usage;
} RecordSyntax;

extern const RecordSyntax RECORD_SYNTAX[RECORD_END_OF_FILE];

/* The first word of each kind of text trace. */
extern const char *const TRACE_HEADERS[];

static inline bool record_belongs_in(RecordType type, TraceKind kind) {
    if (kind == TRACE_OF_LOCKS)
        return type < RECORD_BRANCH;
    return type != RECORD_WORK && type != RECORD_ACQUIRE && type != RECORD_RELEASE &&
           type != RECORD_ACQUIRE_SHARED && type != RECORD_ACQUIRE_NOWAIT;
}

/* The caller puts the place before an error. */
bool record_check_amount(double amount, Operand operand, Error *error);
bool record_parse_unit(const char *unit, bool *is_in_ns, Error *error);
bool record_refuse_outside_thread(Error *error);
