/* One statement of a lock trace, whatever form it is stored in. */
#pragma once

#include "sim/error.h"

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
    RECORD_END_OF_FILE,
} RecordType;

typedef struct {
    RecordType type;
    const char *name;   /* of a lock, thread, event, barrier, unit or key; or a warning */
    const char *detail; /* a calling routine, a lock's kind or its row; may be NULL */
    double amount;      /* a duration, a CPU or a barrier's count */
} Record;

typedef enum {
    OPERAND_NAME = 'n',
    OPERAND_DETAIL = 'd',
    OPERAND_OPTIONAL_DETAIL = 'o',
    OPERAND_TIME = 't',
    OPERAND_COUNT = 'c',
} Operand;

typedef struct {
    const char *keyword;
    const char *operands; /* an Operand for each */
    const char *usage;
} RecordSyntax;

extern const RecordSyntax RECORD_SYNTAX[RECORD_END_OF_FILE];

/* The caller puts the place before an error. */
bool record_check_amount(double amount, Operand operand, Error *error);
