/* Checks a trace's records against each other, and compiles them into a program. */
#pragma once

#include "base/source.h"
#include "sim/program.h"
#include "traces/formats/record.h"

typedef struct {
    uint32_t depth;      /* how many times the current thread holds it */
    uint32_t first_user; /* a thread's number plus one */
    uint64_t acquired_on_line;
} LockTracking;

typedef struct TraceBuilder {
    Program *program;
    double step_ns;
    bool is_in_ns; /* the current file's unit */
    ARRAY(LockTracking) locks;
    ARRAY(uint32_t) barrier_counts; /* by signal */

    struct TraceBuilder *paths[PATH_COUNT]; /* each has a program of its own */
    struct TraceBuilder *open_path;         /* that gets the ops, or NULL */

    bool is_starting; /* the thread's first transaction is still among the entries, or to come */
    bool is_in_thread;
    uint32_t held;
    uint32_t flow, routine; /* of the thread's work, as ops number them */
    bool is_in_pool;
    uint32_t first_item_op;     /* since it joined that pool */
    uint32_t transaction_start; /* an op */
    bool has_committed_under_lock;
    bool has_open_dependency; /* in the transaction so far */
    bool has_dependent_transaction;
    uint64_t commits;
    double work, work_in_transactions, work_in_this_transaction;
} TraceBuilder;

/* `source` gives errors their place. RECORD_END_OF_FILE must end each file. */
bool builder_add(TraceBuilder *builder, const Record *record, const Source *source, Error *error);

bool builder_finish(TraceBuilder *builder, Error *error);

/* Leaves the program alone. */
void builder_free(TraceBuilder *builder);

/* The builder's files share these. */
bool builder_open_path(TraceBuilder *builder, const Record *record, const Source *source,
                       Error *error);
bool builder_add_to_path(TraceBuilder *builder, const Record *record, const Source *source,
                         Error *error);
bool builder_close_path(TraceBuilder *builder, const Source *source, Error *error);
bool builder_finish_paths(TraceBuilder *builder, Error *error);
bool builder_declare(TraceBuilder *builder, const Record *record, const Source *source,
                     Error *error);
bool builder_find_lock(TraceBuilder *builder, const char *name, uint32_t *lock, Error *error);
bool builder_describe(TraceBuilder *builder, const Record *record, Error *error);
bool builder_amend_flow(TraceBuilder *builder, const Record *record, const Source *source,
                        Error *error);

/* A thread may go on elsewhere after an item or a transaction. So what its work is like is taken
 * back before such a point, and `holds` again after it. */
bool builder_restate(TraceBuilder *builder, bool with_routine, bool holds, Error *error);
