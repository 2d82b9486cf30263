/* One statement of a lock trace, whatever form it was stored in. */
#pragma once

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
    RECORD_END_OF_FILE,
} RecordType;

typedef struct {
    RecordType type;
    const char *name;   /* of a lock, thread, event, barrier or unit */
    const char *detail; /* a calling routine or a lock kind; may be NULL */
    double amount;      /* a duration, a CPU or a barrier's count */
} Record;
