/* Writes a resolved history as the statements of a trace. A source puts its own between them: the
 * work and the holds, or the branches from which those are extracted. */
#pragma once

#include "base/command_end.h"
#include "capture/history/history.h"
#include "sim/machine.h"
#include "traces/formats/record.h"

typedef struct {
    History *history;
    TraceKind kind;
    double unit_ns; /* of the trace's durations */
    void (*put)(void *context, Record record);
    void *context;
} Statements;

/* A recording's first statement, which promises that RECORD_COMPLETE will be its last. */
Record statement_of_command(CommandEnd end);

/* The header that such a trace needs. */
static inline TraceHeader header_of_recording(TraceKind kind) {
    return (TraceHeader){kind, STATEMENTS[RECORD_ENDING].since};
}

void statements_put_costs(const Statements *out, RecordType type, const Machine *machine);

/* Its usual costs, their range, and its CPUs. */
void statements_put_host(const Statements *out, const CostRange *costs);

void statements_put_doubt(const Statements *out, Doubt doubt);

static inline RecordType record_of_access(EventType type) {
    return type == EVENT_ACQUIRE  ? RECORD_ACQUIRE
           : type == EVENT_ATOMIC ? RECORD_LINE_ATOMIC
           : type == EVENT_WRITE  ? RECORD_LINE_WRITE
                                  : RECORD_LINE_READ;
}

/* Names each lock that was taken, and gives its row a kind.  Returns false if
 * memory runs out. */
bool statements_declare_locks(const Statements *out);

/* To follow the thread's first `thread` statement. */
void statements_begin_thread(const Statements *out, uint32_t thread, bool is_first);

/* What the event waits for, or brings about. An ordinary lock's events give nothing here. */
void statements_put_event(const Statements *out, uint32_t thread, const Event *event);

/* What stands for a lock in an instruction trace: its address, unless another had that before. */
uint64_t statements_lock_address(const History *history, uint32_t lock);

/* The lock kind that models a type of lock, or NULL if that is not known. */
const char *kind_of_type(ObjectType type);
