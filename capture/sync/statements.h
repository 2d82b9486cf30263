/* Writes a resolved history as the statements of a trace. A back end puts its own between them: the
 * work and the holds, or the branches from which those are extracted. */
#pragma once

#include "capture/sync/history.h"
#include "sim/machine.h"
#include "traces/record.h"

typedef struct {
    History *history;
    TraceKind kind;
    double unit_ns; /* of the trace's durations */
    void (*put)(void *context, Record record);
    void *context;
} Statements;

/* The lowest version of that kind of trace that can say all that the history needs. */
uint32_t statements_version(const History *history, TraceKind kind);

void statements_put_costs(const Statements *out, RecordType type, const Machine *machine);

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
