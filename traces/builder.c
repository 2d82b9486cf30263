#include "traces/builder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/limits.h"
#include "sim/nesting.h"

static bool add_duration(TraceBuilder *builder, OpCode code, double amount, Error *error) {
    double steps = builder->is_in_ns ? amount / builder->step_ns : amount;
    if (steps > MAX_DURATION_STEPS)
        return FAIL(error, ERROR_INPUT, "%g is longer than the limit of %g steps", amount,
                    MAX_DURATION_STEPS);
    double ticks = steps * TICKS_PER_STEP;
    if (code == OP_WORK) {
        builder->work += ticks;
        builder->work_in_this_transaction += ticks;
    }
    return program_add_timed(builder->program, code, constant_duration(ticks), error);
}

static bool add_entry(Program *program, RecordedThread *thread, uint32_t first_op, Error *error) {
    if (thread->entry_count++ == 0)
        thread->first_entry = (uint32_t)program->entries.count;
    return program_add_entry(program, first_op, error);
}

/* Starting a process is a great deal of the kernel's work, and clones should not repeat it. */
static void forget_start(TraceBuilder *builder, RecordedThread *thread) {
    builder->program->entries.count--;
    thread->entry_count = 0;
    builder->is_starting = false;
}

/* A clone may start at the last such point, and move on at this one. */
static bool close_transaction(TraceBuilder *builder, uint32_t flags, Error *error) {
    Program *program = builder->program;
    RecordedThread *thread = &program->threads.items[program->threads.count - 1];
    if (program->has_kernel && thread->entry_count == 1 && builder->is_starting)
        forget_start(builder, thread);
    if (!builder_restate(builder, false, false, error) ||
        !program_add(program, OP_COMMIT, flags | COMMIT_MOVES_ON, 0, error) ||
        !add_entry(program, thread, builder->transaction_start, error))
        return false;
    builder->transaction_start = program_label(program);
    builder->has_committed_under_lock = false;
    if (!program->has_kernel || !builder->is_starting)
        builder->has_dependent_transaction |= builder->has_open_dependency;
    builder->has_open_dependency = false;
    builder->work_in_transactions += builder->work_in_this_transaction;
    builder->work_in_this_transaction = 0;
    return builder_restate(builder, false, true, error);
}

static bool add_commit(TraceBuilder *builder, Error *error) {
    builder->commits++;
    if (builder->held == 0)
        return close_transaction(builder, COMMIT_COUNTS, error);
    builder->has_committed_under_lock = true;
    return program_add(builder->program, OP_COMMIT, COMMIT_COUNTS, 0, error);
}

bool builder_find_lock(TraceBuilder *builder, const char *name, uint32_t *lock, Error *error) {
    if (!program_lock(builder->program, name, lock, error))
        return false;
    bool is_known = *lock < builder->locks.count;
    return is_known || ARRAY_PUSH(builder->locks, (LockTracking){0}) || FAIL_NO_MEMORY(error);
}

static bool add_lock_op(TraceBuilder *builder, OpCode code, uint32_t lock, const char *routine,
                        Error *error) {
    uint32_t site;
    return program_site(builder->program, lock, routine ? routine : UNKNOWN_ROUTINE, &site,
                        error) &&
           program_add(builder->program, code, site, 0, error);
}

static bool add_use(TraceBuilder *builder, const Record *record, uint32_t lock, Error *error) {
    Program *program = builder->program;
    LockTracking *tracking = &builder->locks.items[lock];
    if (!tracking->first_user)
        tracking->first_user = (uint32_t)program->threads.count;
    program->lock_usage.items[lock].has_one_user = tracking->first_user == program->threads.count;
    OpCode code = STATEMENTS[record->type].op;
    return program_note_use(program, lock, code, error) &&
           add_lock_op(builder, code, lock, record->detail, error);
}

static bool add_access(TraceBuilder *builder, const Record *record, Error *error) {
    uint32_t line;
    return builder_find_lock(builder, record->name, &line, error) &&
           add_use(builder, record, line, error);
}

static bool add_acquire(TraceBuilder *builder, const Record *record, uint64_t line, Error *error) {
    Program *program = builder->program;
    uint32_t lock;
    if (!builder_find_lock(builder, record->name, &lock, error))
        return false;
    LockTracking *tracking = &builder->locks.items[lock];
    if (tracking->depth++ > 0)
        return true;
    if (++builder->held > MAX_HELD_LOCKS)
        return FAIL(error, ERROR_INPUT, "the thread holds more than the limit of %d locks at once",
                    MAX_HELD_LOCKS);
    program->most_held = builder->held > program->most_held ? builder->held : program->most_held;
    tracking->acquired_on_line = line;
    return add_use(builder, record, lock, error);
}

static bool add_release(TraceBuilder *builder, const Record *record, Error *error) {
    uint32_t lock = names_find(&builder->program->locks, 0, record->name);
    if (lock == NO_NAME || builder->locks.items[lock].depth == 0)
        return FAIL(error, ERROR_INPUT, "the thread releases \"%s\", which it does not hold",
                    record->name);
    if (--builder->locks.items[lock].depth > 0)
        return true;
    if (!add_lock_op(builder, OP_RELEASE, lock, record->detail, error))
        return false;
    bool ends_transaction = --builder->held == 0 && builder->has_committed_under_lock;
    return !ends_transaction || close_transaction(builder, 0, error);
}

static bool add_signal_op(TraceBuilder *builder, const Record *record, Error *error) {
    OpCode code = STATEMENTS[record->type].op;
    SignalType type = STATEMENTS[record->type].signal;
    uint32_t count = (uint32_t)record->amount;
    uint32_t signal;
    if (type == SIGNAL_BARRIER && count == 0)
        return FAIL(error, ERROR_INPUT, "a barrier's count must be at least 1");
    if (!program_signal(builder->program, type, record->name, &signal, error))
        return false;
    if (signal == builder->barrier_counts.count && !ARRAY_PUSH(builder->barrier_counts, count))
        return FAIL_NO_MEMORY(error);
    if (builder->barrier_counts.items[signal] != count)
        return FAIL(error, ERROR_INPUT, "barrier \"%s\" has the count %u here, but %u earlier",
                    record->name, count, builder->barrier_counts.items[signal]);
    bool orders_threads = type == SIGNAL_START || type == SIGNAL_END;
    builder->program->has_dependencies |= !orders_threads;
    builder->has_open_dependency |= !orders_threads;
    uint32_t value = orders_threads                     ? ORDERS_THREADS
                     : record->type == RECORD_SPIN_WAIT ? WAITER_SPINS
                                                        : count;
    return program_add(builder->program, code, signal, value, error);
}

static uint32_t present_pool(const TraceBuilder *builder) {
    return builder->program->ops.items[builder->first_item_op].operand;
}

/* A thread meets its first item before any other, so only that needs to say where it leaves. */
static bool leave_pool(TraceBuilder *builder, uint32_t pool, Error *error) {
    Program *program = builder->program;
    uint32_t exit = program_label(program);
    if (builder->is_in_pool)
        program->ops.items[builder->first_item_op].value = exit;
    builder->is_in_pool = false;
    return program_add(program, OP_LEAVE, pool, exit, error);
}

static bool add_pool_op(TraceBuilder *builder, const Record *record, Error *error) {
    Program *program = builder->program;
    uint32_t pool;
    if (builder->held > 0)
        return FAIL(error, ERROR_INPUT,
                    "the thread holds a lock, and an item must begin and end without one");
    if (!program_pool(program, record->name, &pool, error))
        return false;
    if (builder->is_in_pool && pool != present_pool(builder))
        return FAIL(error, ERROR_INPUT, "the thread must leave the pool \"%s\" first",
                    names_text(&program->pools, present_pool(builder)));
    if (record->type == RECORD_LEAVE)
        return leave_pool(builder, pool, error);
    if (!builder->is_in_pool)
        builder->first_item_op = program_label(program);
    builder->is_in_pool = true;
    return program_add(program, OP_ITEM, pool, 0, error) &&
           (ARRAY_PUSH(program->pool_items,
                       (PoolItem){pool, program_label(program), record->count}) ||
            FAIL_NO_MEMORY(error));
}

static bool add_op(TraceBuilder *builder, const Record *record, uint64_t line, Error *error) {
    if (!builder->is_in_thread)
        return record_refuse_outside_thread(error);
    OpCode code = STATEMENTS[record->type].op;
    switch (OP_TRAITS[code].effect) {
    case EFFECT_WORKS:
    case EFFECT_BLOCKS:
        return add_duration(builder, code, record->amount, error);
    case EFFECT_ACQUIRES:
        return add_acquire(builder, record, line, error);
    case EFFECT_RELEASES:
        return add_release(builder, record, error);
    case EFFECT_ACCESSES:
        return add_access(builder, record, error);
    case EFFECT_COMMITS:
        return add_commit(builder, error);
    case EFFECT_SIGNALS:
    case EFFECT_MEETS:
        return add_signal_op(builder, record, error);
    case EFFECT_DIVIDES:
        return builder_restate(builder, true, false, error) &&
               add_pool_op(builder, record, error) && builder_restate(builder, true, true, error);
    case EFFECT_DESCRIBES:
        return builder_describe(builder, record, error);
    case EFFECT_STEERS: /* no statement has these */
    case EFFECT_ENDS:
        break;
    }
    UNREACHABLE();
}

static bool end_thread(TraceBuilder *builder, const Source *source, Error *error) {
    if (!builder->is_in_thread)
        return builder_close_path(builder, source, error);
    Program *program = builder->program;
    for (size_t lock = 0; builder->held > 0 && lock < builder->locks.count; lock++)
        if (builder->locks.items[lock].depth > 0)
            return FAIL(error, ERROR_INPUT,
                        "%s:%" PRIu64 ": thread \"%s\" acquires \"%s\" here, and ends without "
                        "releasing it",
                        source->path, builder->locks.items[lock].acquired_on_line,
                        program->threads.items[program->threads.count - 1].name,
                        names_text(&program->locks, lock));
    builder->is_in_thread = false;
    return (builder_restate(builder, true, false, error) &&
            (!builder->is_in_pool || leave_pool(builder, present_pool(builder), error)) &&
            program_add(program, OP_END, 0, 0, error)) ||
           source_blame(source, error);
}

static bool start_thread(TraceBuilder *builder, const Record *record, Error *error) {
    Program *program = builder->program;
    if (program->threads.count >= MAX_THREADS)
        return FAIL(error, ERROR_INPUT, "there are more threads than the limit of %d", MAX_THREADS);
    bool is_pinned = record->type == RECORD_CPU;
    RecordedThread thread = {
        .name = is_pinned ? arena_format(&program->arena, "cpu %.0f", record->amount)
                          : arena_text(&program->arena, record->name, strlen(record->name)),
        .first_op = program_label(program),
        .pinned_cpu = is_pinned ? (int32_t)record->amount : NOT_PINNED,
    };
    builder->is_in_thread = builder->is_starting = true;
    builder->flow = builder->routine = 0;
    builder->transaction_start = thread.first_op;
    builder->has_open_dependency = false;
    builder->work_in_this_transaction = 0;
    return (thread.name && ARRAY_PUSH(program->threads, thread)) || FAIL_NO_MEMORY(error);
}

bool builder_add(TraceBuilder *builder, const Record *record, const Source *source, Error *error) {
    if (record->type == RECORD_END_OF_FILE) {
        builder->is_in_ns = false;
        return end_thread(builder, source, error);
    }
    switch (STATEMENTS[record->type].subject) {
    case ABOUT_AN_OP:
        if (builder->open_path)
            return builder_add_to_path(builder, record, source, error);
        return add_op(builder, record, source->line, error) || source_blame(source, error);
    case ABOUT_THE_THREAD:
        if (record->type == RECORD_PATH)
            return end_thread(builder, source, error) &&
                   builder_open_path(builder, record, source, error);
        return end_thread(builder, source, error) &&
               (start_thread(builder, record, error) || source_blame(source, error));
    case ABOUT_THE_TRACE:
    case ABOUT_THE_FILE:
        return builder_declare(builder, record, source, error) || source_blame(source, error);
    case ABOUT_THE_CODE: /* extraction has used these up */
        break;
    }
    UNREACHABLE();
}

static int compare_items(const void *left, const void *right) {
    const PoolItem *a = left;
    const PoolItem *b = right;
    if (a->pool != b->pool)
        return ORDER_OF(a->pool, b->pool);
    return a->turn != b->turn ? ORDER_OF(a->turn, b->turn) : ORDER_OF(a->first_op, b->first_op);
}

bool builder_finish(TraceBuilder *builder, Error *error) {
    Program *program = builder->program;
    if (program->threads.count == 0)
        return FAIL(error, ERROR_INPUT,
                    "the trace has no threads; start one with \"thread NAME\" or \"cpu NUMBER\"");
    for (size_t lock = 0; program->threads.count == 1 && lock < program->lock_usage.count; lock++)
        program->lock_usage.items[lock].has_one_user = false;
    ARRAY_SORT(program->pool_items, compare_items);
    program->commit_count = builder->commits;
    program->has_commits = builder->commits > 0;
    /* Clones never meet the waits of a start-up or an exit. Older traces keep their old default. */
    if (program->was_examined && program->has_commits)
        program->has_dependencies = builder->has_dependent_transaction;
    for (size_t i = 0; !program->has_commits && i < program->threads.count; i++)
        if (!add_entry(program, &program->threads.items[i], program->threads.items[i].first_op,
                       error))
            return false;
    double transactions =
        (double)(program->has_commits ? builder->commits : program->threads.count);
    double work = program->has_commits ? builder->work_in_transactions : builder->work;
    program->ops_per_transaction = (double)program->ops.count / transactions;
    program->rarest_op = 1 / (double)program->entries.count;
    program->share_outside_transactions = builder->work > 0 ? 1 - work / builder->work : 0;
    return program_find_nestings(program, error) && builder_finish_paths(builder, error);
}

void builder_free(TraceBuilder *builder) {
    for (size_t path = 0; path < PATH_COUNT; path++) {
        if (builder->paths[path])
            builder_free(builder->paths[path]);
        free(builder->paths[path]);
    }
    free(builder->locks.items);
    free(builder->barrier_counts.items);
}
