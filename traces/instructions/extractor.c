#include "traces/instructions/extractor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/limits.h"

/* No call instruction is longer. */
enum { LONGEST_CALL = 15 };

static bool push(Extractor *extractor, BranchStream *stream, Extracted event, Error *error) {
    if (extractor->event_count++ >= MAX_TRACE_OPS)
        return FAIL(error, ERROR_INPUT, "there are more events than the limit of %d",
                    MAX_TRACE_OPS);
    event.steps = stream->steps;
    stream->steps = 0;
    return ARRAY_PUSH(stream->events, event) || FAIL_NO_MEMORY(error);
}

static bool keep_text(Extractor *extractor, const char *text, uint32_t *number) {
    *number = text ? names_add(&extractor->texts, 0, text) : NO_NAME;
    return !text || *number != NO_NAME;
}

static bool push_record(Extractor *extractor, BranchStream *stream, const Record *record,
                        Error *error) {
    Extracted event = {.amount = record->amount,
                       .line = extractor->source->line,
                       .type = (uint8_t)record->type,
                       .is_in_ns = extractor->is_in_ns};
    if (!keep_text(extractor, record->name, &event.subject) ||
        !keep_text(extractor, record->detail, &event.detail))
        return FAIL_NO_MEMORY(error);
    return push(extractor, stream, event, error);
}

static bool push_lock_event(Extractor *extractor, RecordType type, Error *error) {
    const Operation *operation = &extractor->current->operation;
    if (operation->evidence == EVIDENCE_NONE)
        return FAIL(error, ERROR_INPUT,
                    "the call of the lock routine on line %" PRIu64 " names no lock; give it an "
                    "argument, atomic or store record",
                    operation->line);
    Extracted event = {.line = operation->line,
                       .type = (uint8_t)type,
                       .subject = number_map_add(&extractor->locks, operation->lock),
                       .detail = operation->caller.name};
    if (event.subject == NO_NUMBER)
        return FAIL_NO_MEMORY(error);
    return push(extractor, extractor->current, event, error);
}

/* A hold ends at the branch into the routine, so the release precedes all that happens there. */
static bool settle_release(Extractor *extractor, Error *error) {
    Operation *operation = &extractor->current->operation;
    bool releases = operation->role == ROLE_RELEASE || operation->role == ROLE_WAIT;
    if (!releases || operation->has_released || operation->has_failed)
        return true;
    operation->has_released = true;
    return push_lock_event(extractor, RECORD_RELEASE, error);
}

static bool end_operation(Extractor *extractor, Error *error) {
    BranchStream *stream = extractor->current;
    Operation *operation = &stream->operation;
    if (!settle_release(extractor, error))
        return false;
    stream->steps += operation->steps;
    LockRole role = operation->role;
    operation->role = ROLE_NONE;
    RecordType type = operation->is_nowait          ? RECORD_ACQUIRE_NOWAIT
                      : role == ROLE_ACQUIRE_SHARED ? RECORD_ACQUIRE_SHARED
                                                    : RECORD_ACQUIRE;
    return role == ROLE_RELEASE || operation->has_failed || push_lock_event(extractor, type, error);
}

static void begin_operation(Extractor *extractor, LockRole role, const Record *branch) {
    AddressSpan caller = symbol_table_find(&extractor->symbols, branch->address);
    if (caller.name == NO_NAME)
        caller = (AddressSpan){branch->address, branch->address + LONGEST_CALL, .name = NO_NAME};
    extractor->current->operation =
        (Operation){role, caller, .entry = branch->target, .line = extractor->source->line};
}

static bool closes_loop(Extractor *extractor, const Record *branch) {
    if (branch->target == extractor->current->operation.entry)
        return true;
    if (branch->target > branch->address)
        return false;
    AddressSpan from = symbol_table_find(&extractor->symbols, branch->address);
    return from.name == NO_NAME
               ? symbol_table_find(&extractor->symbols, branch->target).name == NO_NAME
               : branch->target >= from.start;
}

static bool add_branch(Extractor *extractor, const Record *branch, Error *error) {
    BranchStream *stream = extractor->current;
    Operation *operation = &stream->operation;
    if (operation->role == ROLE_NONE) {
        stream->steps += (double)branch->count;
        LockRole role = symbol_table_role_at(&extractor->symbols, branch->target);
        if (role != ROLE_NONE)
            begin_operation(extractor, role, branch);
        return true;
    }
    operation->steps += (double)branch->count;
    if (operation->caller.start <= branch->target && branch->target <= operation->caller.last)
        return end_operation(extractor, error);
    if (closes_loop(extractor, branch))
        operation->steps = 0;
    return true;
}

static void add_evidence(Operation *operation, Evidence evidence, uint64_t address) {
    if (operation->role == ROLE_NONE || evidence <= operation->evidence)
        return;
    operation->evidence = evidence;
    operation->lock = address;
}

/* A try's failure may be written inside the routine, or once it has returned. */
static bool cancel_attempt(BranchStream *stream, Error *error) {
    const Extracted *last = &stream->events.items[stream->events.count - 1];
    if (stream->operation.role == ROLE_NONE) {
        bool has_just_acquired =
            record_has_effect(last->type, EFFECT_ACQUIRES) && last->line == stream->operation.line;
        if (!has_just_acquired)
            return FAIL(error, ERROR_INPUT, "\"failed\" follows no call of a lock routine");
        stream->steps += last->steps;
        stream->events.count--;
    }
    stream->operation.has_failed = true;
    return true;
}

static bool switch_stream(Extractor *extractor, const Record *record, Error *error) {
    char cpu[32];
    if (record->type == RECORD_CPU)
        snprintf(cpu, sizeof cpu, "%.0f", record->amount);
    uint32_t number = names_add(&extractor->stream_names, record->type,
                                record->type == RECORD_CPU ? cpu : record->name);
    bool is_new = number == extractor->streams.count;
    if (is_new && number >= MAX_THREADS)
        return FAIL(error, ERROR_INPUT, "there are more threads than the limit of %d", MAX_THREADS);
    if (number == NO_NAME || (is_new && !ARRAY_PUSH(extractor->streams, (BranchStream){0})))
        return FAIL_NO_MEMORY(error);
    extractor->current = &extractor->streams.items[number];
    return !is_new || push_record(extractor, extractor->current, record, error);
}

static bool mark_nowait(Operation *operation, Error *error) {
    operation->is_nowait = true;
    return operation->role != ROLE_NONE ||
           FAIL(error, ERROR_INPUT, "\"nowait\" is outside any call of a lock routine");
}

/* What the handler does is the stream's own, and so lengthens any hold that it came in. */
static bool begin_interrupt(Extractor *extractor, Error *error) {
    BranchStream *stream = extractor->current;
    if (stream->operation.evidence != EVIDENCE_NONE && !settle_release(extractor, error))
        return false;
    if (!ARRAY_PUSH(stream->interrupted, stream->operation))
        return FAIL_NO_MEMORY(error);
    stream->operation = (Operation){.role = ROLE_NONE};
    return true;
}

static bool end_interrupt(BranchStream *stream, Error *error) {
    if (stream->interrupted.count == 0)
        return FAIL(error, ERROR_INPUT, "\"resume\" follows no \"interrupt\"");
    if (stream->operation.role != ROLE_NONE)
        return FAIL(error, ERROR_INPUT,
                    "the interrupt ends inside the lock routine that was called on line %" PRIu64,
                    stream->operation.line);
    stream->operation = stream->interrupted.items[--stream->interrupted.count];
    return true;
}

static bool add_code_record(Extractor *extractor, const Record *record, Error *error) {
    static const Evidence references[RECORD_END_OF_FILE] = {[RECORD_STORE] = EVIDENCE_STORE,
                                                            [RECORD_ATOMIC] = EVIDENCE_ATOMIC,
                                                            [RECORD_ARGUMENT] = EVIDENCE_ARGUMENT};
    if (record->type == RECORD_BRANCH)
        return add_branch(extractor, record, error);
    if (record->type == RECORD_FAILED)
        return cancel_attempt(extractor->current, error);
    if (record->type == RECORD_NOWAIT)
        return mark_nowait(&extractor->current->operation, error);
    if (record->type == RECORD_INTERRUPT)
        return begin_interrupt(extractor, error);
    if (record->type == RECORD_RESUME)
        return end_interrupt(extractor->current, error);
    assert(references[record->type] != EVIDENCE_NONE || record->type == RECORD_LOAD);
    add_evidence(&extractor->current->operation, references[record->type], record->address);
    return true;
}

static bool add_op(Extractor *extractor, const Record *record, Error *error) {
    BranchStream *stream = extractor->current;
    return (stream->operation.evidence == EVIDENCE_NONE || settle_release(extractor, error)) &&
           push_record(extractor, stream, record, error);
}

static bool warn_of_no_return(Extractor *extractor, Error *error) {
    char text[160];
    snprintf(text, sizeof text,
             "The lock routine called on line %" PRIu64 " never returns to its caller, so that "
             "thread's later branches are left out.",
             extractor->current->operation.line);
    return push_record(extractor, &extractor->declarations, &(Record){RECORD_WARNING, .name = text},
                       error);
}

/* A trace may stop inside a routine. A release has happened by then; an attempt has not. */
static bool end_streams(Extractor *extractor, Error *error) {
    for (size_t i = 0; i < extractor->streams.count; i++) {
        extractor->current = &extractor->streams.items[i];
        const Operation *operation = &extractor->current->operation;
        if ((operation->evidence != EVIDENCE_NONE && !settle_release(extractor, error)) ||
            (operation->role != ROLE_NONE && !operation->has_failed &&
             !warn_of_no_return(extractor, error)))
            return false;
    }
    uint32_t missing = symbol_table_missing_routine(&extractor->symbols);
    if (missing == NO_NAME)
        return true;
    extractor->source->line = extractor->symbols.facts.items[missing].declared_on_line;
    return FAIL(error, ERROR_INPUT, "routine \"%s\" has no symbol; add \"symbol START SIZE NAME\"",
                names_text(&extractor->symbols.names, missing));
}

static bool add_file_record(Extractor *extractor, const Record *record, Error *error) {
    if (record->type == RECORD_SYMBOL)
        return symbol_table_add(&extractor->symbols, record, error);
    if (record->type == RECORD_ROUTINE)
        return symbol_table_add_routine(&extractor->symbols, record, extractor->source->line,
                                        error);
    if (record->type == RECORD_UNIT)
        return record_parse_unit(record->name, &extractor->is_in_ns, error);
    assert(record->type == RECORD_END_OF_FILE);
    return end_streams(extractor, error);
}

static bool add_record(Extractor *extractor, const Record *record, Error *error) {
    switch (STATEMENTS[record->type].subject) {
    case ABOUT_THE_CODE:
        return extractor->current ? add_code_record(extractor, record, error)
                                  : record_refuse_outside_thread(error);
    case ABOUT_AN_OP:
        return extractor->current ? add_op(extractor, record, error)
                                  : record_refuse_outside_thread(error);
    case ABOUT_THE_THREAD:
        return switch_stream(extractor, record, error);
    case ABOUT_THE_TRACE:
        return push_record(extractor, &extractor->declarations, record, error);
    case ABOUT_THE_FILE:
        return add_file_record(extractor, record, error);
    }
    UNREACHABLE();
}

bool extractor_add(Extractor *extractor, const Record *record, Error *error) {
    return add_record(extractor, record, error) || source_blame(extractor->source, error);
}

void extractor_free(Extractor *extractor) {
    for (size_t i = 0; i < extractor->streams.count; i++) {
        free(extractor->streams.items[i].events.items);
        free(extractor->streams.items[i].interrupted.items);
    }
    free(extractor->streams.items);
    free(extractor->declarations.events.items);
    symbol_table_free(&extractor->symbols);
    names_free(&extractor->texts);
    names_free(&extractor->stream_names);
    number_map_free(&extractor->locks);
}
