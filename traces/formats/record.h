/* One statement of a trace, whatever form it is stored in, and the one table of statements.
 * docs/architecture.md has the recipe for a new one. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "sim/op.h"

typedef enum { TRACE_OF_LOCKS, TRACE_OF_INSTRUCTIONS } TraceKind;

enum {
    IN_LOCKS = 1 << TRACE_OF_LOCKS,
    IN_INSTRUCTIONS = 1 << TRACE_OF_INSTRUCTIONS,
    IN_BOTH = IN_LOCKS | IN_INSTRUCTIONS,
};

/* What a statement is about. */
typedef enum {
    ABOUT_AN_OP,      /* the current thread executes one */
    ABOUT_THE_THREAD, /* it says which thread is the current one */
    ABOUT_THE_TRACE,  /* it holds for every thread */
    ABOUT_THE_FILE,   /* it says how to read what follows */
    ABOUT_THE_CODE,   /* locks are extracted from it */
} RecordSubject;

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
    const char *keyword;  /* NULL if no statement has this wire number */
    const char *operands; /* an Operand for each */
    const char *usage;
    unsigned kinds; /* of trace that allow it */
    RecordSubject subject;
    OpCode op;
    SignalType signal; /* that the op uses, if it uses one */
    uint32_t since;    /* the version that brought it, if that is not the first */
} Statement;

/* A row's number is its byte in the binary form, and never changes. */
#define EACH_STATEMENT(ROW)                                                                        \
    ROW(RECORD_WORK, 0, "work", "t", " DURATION", IN_LOCKS, .op = OP_WORK)                         \
    ROW(RECORD_ACQUIRE, 1, "acquire", "no", " LOCK [ROUTINE]", IN_LOCKS, .op = OP_ACQUIRE)         \
    ROW(RECORD_RELEASE, 2, "release", "no", " LOCK [ROUTINE]", IN_LOCKS, .op = OP_RELEASE)         \
    ROW(RECORD_COMMIT, 3, "commit", "", "", IN_BOTH, .op = OP_COMMIT)                              \
    ROW(RECORD_ACQUIRE_SHARED, 4, "acquire_shared", "no", " LOCK [ROUTINE]", IN_LOCKS,             \
        .op = OP_ACQUIRE_SHARED)                                                                   \
    ROW(RECORD_IOWAIT, 5, "iowait", "t", " DURATION", IN_BOTH, .op = OP_IOWAIT)                    \
    ROW(RECORD_SLEEP, 6, "sleep", "t", " DURATION", IN_BOTH, .op = OP_SLEEP)                       \
    ROW(RECORD_POST, 7, "post", "n", " EVENT", IN_BOTH, .op = OP_POST, SIGNAL_EVENT)               \
    ROW(RECORD_WAIT, 8, "wait", "n", " EVENT", IN_BOTH, .op = OP_WAIT, SIGNAL_EVENT)               \
    ROW(RECORD_BARRIER, 9, "barrier", "nc", " NAME COUNT", IN_BOTH, .op = OP_BARRIER,              \
        SIGNAL_BARRIER)                                                                            \
    ROW(RECORD_THREAD, 10, "thread", "n", " NAME", IN_BOTH, .subject = ABOUT_THE_THREAD)           \
    ROW(RECORD_CPU, 11, "cpu", "c", " NUMBER", IN_BOTH, .subject = ABOUT_THE_THREAD)               \
    ROW(RECORD_LOCK, 12, "lock", "nd", " LOCK KIND", IN_BOTH, .subject = ABOUT_THE_TRACE)          \
    ROW(RECORD_UNIT, 13, "unit", "n", " steps|ns", IN_BOTH, .subject = ABOUT_THE_FILE)             \
    ROW(RECORD_ACQUIRE_NOWAIT, 14, "acquire_nowait", "no", " LOCK [ROUTINE]", IN_LOCKS,            \
        .op = OP_ACQUIRE_NOWAIT)                                                                   \
    ROW(RECORD_SPAWN, 15, "spawn", "n", " THREAD", IN_BOTH, .op = OP_POST, SIGNAL_START)           \
    ROW(RECORD_BEGIN, 16, "begin", "n", " THREAD", IN_BOTH, .op = OP_WAIT, SIGNAL_START)           \
    ROW(RECORD_END, 17, "end", "n", " THREAD", IN_BOTH, .op = OP_POST, SIGNAL_END)                 \
    ROW(RECORD_JOIN, 18, "join", "n", " THREAD", IN_BOTH, .op = OP_WAIT, SIGNAL_END)               \
    ROW(RECORD_GROUP, 19, "group", "nd", " LOCK ROW", IN_BOTH, .subject = ABOUT_THE_TRACE)         \
    ROW(RECORD_MACHINE, 20, "machine", "nt", " KEY NANOSECONDS", IN_BOTH,                          \
        .subject = ABOUT_THE_TRACE)                                                                \
    ROW(RECORD_WARNING, 21, "warning", "n", " TEXT", IN_BOTH, .subject = ABOUT_THE_TRACE)          \
    ROW(RECORD_LINES, 22, "lines", "nc", " LOCK COUNT", IN_BOTH, .subject = ABOUT_THE_TRACE)       \
    ROW(RECORD_BRANCH, 23, "branch", "abi", " FROM TO INSTRUCTIONS", IN_INSTRUCTIONS,              \
        .subject = ABOUT_THE_CODE)                                                                 \
    ROW(RECORD_LOAD, 24, "load", "a", " ADDRESS", IN_INSTRUCTIONS, .subject = ABOUT_THE_CODE)      \
    ROW(RECORD_STORE, 25, "store", "a", " ADDRESS", IN_INSTRUCTIONS, .subject = ABOUT_THE_CODE)    \
    ROW(RECORD_ATOMIC, 26, "atomic", "a", " ADDRESS", IN_INSTRUCTIONS, .subject = ABOUT_THE_CODE)  \
    ROW(RECORD_ARGUMENT, 27, "argument", "a", " ADDRESS", IN_INSTRUCTIONS,                         \
        .subject = ABOUT_THE_CODE)                                                                 \
    ROW(RECORD_FAILED, 28, "failed", "", "", IN_INSTRUCTIONS, .subject = ABOUT_THE_CODE)           \
    ROW(RECORD_SYMBOL, 29, "symbol", "ain", " START SIZE NAME", IN_INSTRUCTIONS,                   \
        .subject = ABOUT_THE_FILE)                                                                 \
    ROW(RECORD_ROUTINE, 30, "routine", "dn", " acquire|acquire_shared|release|wait NAME",          \
        IN_INSTRUCTIONS, .subject = ABOUT_THE_FILE)                                                \
    ROW(RECORD_NOWAIT, 31, "nowait", "", "", IN_INSTRUCTIONS, .subject = ABOUT_THE_CODE,           \
        .since = 2)                                                                                \
    ROW(RECORD_SPIN, 32, "spin", "nt", " LOCK NANOSECONDS", IN_BOTH, .subject = ABOUT_THE_TRACE,   \
        .since = 2)                                                                                \
    ROW(RECORD_PREFER, 33, "prefer", "nd", " LOCK readers|writers|neither", IN_BOTH,               \
        .subject = ABOUT_THE_TRACE, .since = 2)                                                    \
    ROW(RECORD_ITEM, 34, "item", "ni", " POOL TURN", IN_LOCKS, .op = OP_ITEM, .since = 2)          \
    ROW(RECORD_LEAVE, 35, "leave", "n", " POOL", IN_LOCKS, .op = OP_LEAVE, .since = 2)             \
    ROW(RECORD_BUSIEST, 36, "busiest", "n", " ROUTINE", IN_LOCKS, .subject = ABOUT_THE_TRACE,      \
        .since = 2)                                                                                \
    ROW(RECORD_SERVER, 37, "server", "", "", IN_LOCKS, .subject = ABOUT_THE_TRACE, .since = 2)     \
    ROW(RECORD_EXAMINED, 38, "examined", "", "", IN_LOCKS, .subject = ABOUT_THE_TRACE, .since = 2) \
    ROW(RECORD_SKEW, 39, "skew", "nc", " LOCK PERCENT", IN_LOCKS, .subject = ABOUT_THE_TRACE,      \
        .since = 2)                                                                                \
    ROW(RECORD_ALSO, 40, "machine_also", "nt", " KEY NANOSECONDS", IN_LOCKS,                       \
        .subject = ABOUT_THE_TRACE, .since = 2)                                                    \
    ROW(RECORD_LINE_ATOMIC, 41, "atomic", "no", " LINE [ROUTINE]", IN_LOCKS, .op = OP_ATOMIC,      \
        .since = 2)                                                                                \
    ROW(RECORD_LINE_WRITE, 42, "write", "no", " LINE [ROUTINE]", IN_LOCKS, .op = OP_WRITE,         \
        .since = 2)                                                                                \
    ROW(RECORD_LINE_READ, 43, "read", "no", " LINE [ROUTINE]", IN_LOCKS, .op = OP_READ,            \
        .since = 2)                                                                                \
    ROW(RECORD_FALSE_SHARING, 44, "false_sharing", "n", " LINE", IN_LOCKS,                         \
        .subject = ABOUT_THE_TRACE, .since = 2)                                                    \
    ROW(RECORD_BACKOFF, 45, "backoff", "nt", " LOCK NANOSECONDS", IN_LOCKS,                        \
        .subject = ABOUT_THE_TRACE, .since = 2)                                                    \
    ROW(RECORD_UNPREEMPTED, 46, "unpreempted", "n", " LOCK", IN_LOCKS, .subject = ABOUT_THE_TRACE, \
        .since = 2)                                                                                \
    ROW(RECORD_DEEP, 47, "deep", "", "", IN_LOCKS, .subject = ABOUT_THE_TRACE, .since = 2)         \
    ROW(RECORD_SAMPLE, 48, "sample", "c", " FACTOR", IN_LOCKS, .subject = ABOUT_THE_TRACE,         \
        .since = 2)                                                                                \
    ROW(RECORD_UNSAMPLED, 49, "unsampled", "n", " LOCK", IN_LOCKS, .subject = ABOUT_THE_TRACE,     \
        .since = 2)                                                                                \
    ROW(RECORD_SPIN_WAIT, 50, "spin_wait", "n", " EVENT", IN_LOCKS, .op = OP_WAIT, SIGNAL_EVENT,   \
        .since = 2)                                                                                \
    ROW(RECORD_KERNEL, 51, "kernel", "", "", IN_LOCKS, .subject = ABOUT_THE_TRACE, .since = 2)     \
    ROW(RECORD_PRIVATE, 52, "private", "n", " LOCK", IN_LOCKS, .subject = ABOUT_THE_TRACE,         \
        .since = 2)                                                                                \
    ROW(RECORD_PER_CPU, 53, "per_cpu", "n", " LOCK", IN_LOCKS, .subject = ABOUT_THE_TRACE,         \
        .since = 2)                                                                                \
    ROW(RECORD_PATH, 54, "path", "n", " interrupt|wake|dispatch", IN_LOCKS,                        \
        .subject = ABOUT_THE_THREAD, .since = 2)                                                   \
    ROW(RECORD_INTERRUPT, 55, "interrupt", "", "", IN_INSTRUCTIONS, .subject = ABOUT_THE_CODE,     \
        .since = 2)                                                                                \
    ROW(RECORD_RESUME, 56, "resume", "", "", IN_INSTRUCTIONS, .subject = ABOUT_THE_CODE,           \
        .since = 2)                                                                                \
    ROW(RECORD_ENDING, 57, "command", "nci", " ENDING STATUS SIGNAL", IN_BOTH,                     \
        .subject = ABOUT_THE_TRACE, .since = 3)                                                    \
    ROW(RECORD_COMPLETE, 58, "complete", "", "", IN_BOTH, .subject = ABOUT_THE_FILE, .since = 3)   \
    ROW(RECORD_DOUBT, 59, "doubt", "nto", " KIND SIZE [PLACE]", IN_BOTH,                           \
        .subject = ABOUT_THE_TRACE, .since = 3)                                                    \
    ROW(RECORD_HOST_CPUS, 60, "host_cpus", "c", " COUNT", IN_LOCKS, .subject = ABOUT_THE_TRACE,    \
        .since = 3)                                                                                \
    ROW(RECORD_STANDS_FOR, 61, "stands_for", "nc", " LOCK COUNT", IN_LOCKS,                        \
        .subject = ABOUT_THE_TRACE, .since = 3)                                                    \
    ROW(RECORD_SAMPLED, 62, "sampled", "", "", IN_LOCKS, .subject = ABOUT_THE_TRACE, .since = 3)   \
    ROW(RECORD_TRAFFIC, 63, "traffic", "to", " RATE [PLACE]", IN_LOCKS, .op = OP_TRAFFIC,          \
        .since = 3)                                                                                \
    ROW(RECORD_REUSE, 64, "reuse", "nit", " soon|later|shared BYTES RATE", IN_LOCKS,               \
        .subject = ABOUT_THE_TRACE, .since = 3)                                                    \
    ROW(RECORD_WRITTEN_BACK, 65, "written_back", "t", " SHARE", IN_LOCKS,                          \
        .subject = ABOUT_THE_TRACE, .since = 3)                                                    \
    ROW(RECORD_SHARERS, 66, "sharers", "c", " COUNT", IN_LOCKS, .subject = ABOUT_THE_TRACE,        \
        .since = 3)                                                                                \
    ROW(RECORD_IN, 67, "in", "no", " ROUTINE [CALLERS]", IN_LOCKS, .op = OP_ROUTINE, .since = 3)   \
    ROW(RECORD_COMMITS_EACH, 68, "commits_each", "t", " NUMBER", IN_LOCKS,                         \
        .subject = ABOUT_THE_TRACE, .since = 3)

/* The end of a file comes as a record too, but is never stored. */
#define NAME_STATEMENT(type, wire_number, ...) type = (wire_number),
typedef enum { EACH_STATEMENT(NAME_STATEMENT) RECORD_END_OF_FILE } RecordType;

extern const Statement STATEMENTS[RECORD_END_OF_FILE + 1];

typedef struct {
    RecordType type;
    const char *name;   /* of a lock, thread, event, barrier, symbol, unit or key; or a warning */
    const char *detail; /* a calling routine, a role, a lock's kind or its row; may be NULL */
    double amount;      /* a duration, a CPU, a barrier's count or a status */
    uint64_t address, target;
    uint64_t count; /* a branch's instructions, a symbol's bytes, an item's turn, or a signal */
} Record;

typedef struct {
    bool (*take)(void *context, const Record *record, Error *error);
    void *context;
} RecordSink;

/* What a lock routine does. A wait, as on a condition variable, releases and then acquires. */
typedef enum { ROLE_NONE, ROLE_ACQUIRE, ROLE_ACQUIRE_SHARED, ROLE_RELEASE, ROLE_WAIT } LockRole;

/* Ends with NULL. */
extern const char *const ROLE_NAMES[];

/* The first word of each kind of text trace. */
extern const char *const TRACE_HEADERS[];

/* What a file's header says. A trace has the lowest version that has all of its statements, so
 * that older releases can read it. */
typedef struct {
    TraceKind kind;
    uint32_t version;
} TraceHeader;

uint32_t trace_latest_version(TraceKind kind);

/* `type` may be any byte. */
static inline bool record_belongs_in(unsigned type, TraceHeader header) {
    return type < RECORD_END_OF_FILE && (STATEMENTS[type].kinds >> header.kind & 1) &&
           STATEMENTS[type].since <= header.version;
}

static inline bool record_has_effect(RecordType type, OpEffect effect) {
    return STATEMENTS[type].subject == ABOUT_AN_OP &&
           OP_TRAITS[STATEMENTS[type].op].effect == effect;
}

/* The caller puts the place before an error. */
bool record_check_amount(double amount, Operand operand, Error *error);
bool record_parse_unit(const char *unit, bool *is_in_ns, Error *error);
bool record_refuse_outside_thread(Error *error);
