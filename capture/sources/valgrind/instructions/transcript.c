/* The threads and their branches. */
#include "capture/sources/valgrind/instructions/transcript.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void transcript_init(Transcript *transcript, History *history, FILE *spool,
                     const Routines *routines) {
    *transcript =
        (Transcript){.history = history, routines, .modules = calloc(MOST_MODULES, sizeof(Module))};
    transcript->symbols = (Symbols){transcript->modules, .arena = &history->arena};
    trace_writer_open(&transcript->spool, spool, (TraceHeader){TRACE_OF_INSTRUCTIONS, 1}, true);
    history->has_failed |= !transcript->modules ||
                           !ARRAY_PUSH(transcript->threads, (TranscribedThread){0}) ||
                           !ARRAY_PUSH(transcript->objects, (ObjectState){0}) ||
                           !ARRAY_PUSH(transcript->origins, (Origin){0});
}

static void put_last_branch(Transcript *transcript) {
    Record *branch = &current_thread(transcript)->last_branch;
    if (branch->type == RECORD_BRANCH)
        trace_write(&transcript->spool, *branch);
    branch->type = RECORD_END_OF_FILE;
}

void transcript_put(Transcript *transcript, Record record) {
    put_last_branch(transcript);
    trace_write(&transcript->spool, record);
}

void transcript_put_event(Transcript *transcript, Event event) {
    transcript_put(transcript, (Record){.type = SPOOLED_EVENT});
    history_add_event(transcript->history, transcript->current, event);
}

/* A routine that is left by a jump, as on cancellation, still has to return in the trace. */
static void add_branch(Transcript *transcript, const WireMessage *message) {
    TranscribedThread *thread = current_thread(transcript);
    uint64_t tag = transcript->program_tag;
    if (thread->is_returning && message->b != thread->return_address)
        transcript_put(transcript, (Record){RECORD_BRANCH, .address = message->a | tag,
                                            .target = thread->return_address | tag});
    thread->is_returning = false;
    put_last_branch(transcript);
    thread->last_branch = (Record){RECORD_BRANCH, .address = message->a | tag,
                                   .target = message->b | tag, .count = message->count};
    transcript->instructions += message->count;
}

static void switch_to(Transcript *transcript, uint32_t number) {
    History *history = transcript->history;
    if (!history_has_thread(history, number))
        history_add_thread(history, number, arena_format(&history->arena, "thread%u", number));
    while (!history->has_failed && number >= transcript->threads.count)
        history->has_failed = !ARRAY_PUSH(transcript->threads, (TranscribedThread){0});
    if (history->has_failed)
        return;
    transcript->current = number;
    trace_write(&transcript->spool, (Record){SPOOLED_THREAD, .amount = number});
}

static void end_thread(Transcript *transcript) {
    TranscribedThread *thread = current_thread(transcript);
    if (thread->routine && effect_is_on_lock(thread->routine->effect))
        transcript_put(transcript, (Record){.type = RECORD_FAILED});
    transcript_put(
        transcript,
        (Record){RECORD_END, .name = transcript->history->threads.items[transcript->current].name});
    thread->has_ended = true;
}

/* Those that a signal or an exec has killed did not say so. */
static void end_all_threads(Transcript *transcript) {
    for (uint32_t number = 1; number < transcript->threads.count; number++) {
        if (transcript->threads.items[number].has_ended ||
            !history_has_thread(transcript->history, number))
            continue;
        switch_to(transcript, number);
        end_thread(transcript);
    }
}

static void start_program(Transcript *transcript) {
    transcript->earlier_threads = (uint32_t)transcript->threads.count - 1;
    if (transcript->current > 0)
        transcript_put_event(
            transcript, (Event){.object = transcript->earlier_threads + 1, .type = EVENT_SPAWN});
    end_all_threads(transcript);
    transcript->program_tag = transcript->programs++ << 56;
    transcript->mappings.count = 0;
}

static void add_exit(Transcript *transcript, uint64_t posix_identity) {
    uint32_t number = number_map_add(&transcript->posix_identities, posix_identity);
    if (number < transcript->threads_by_identity.count)
        transcript->threads_by_identity.items[number] = transcript->current;
    else if (number == NO_NUMBER ||
             !ARRAY_PUSH(transcript->threads_by_identity, transcript->current))
        transcript->history->has_failed = true;
    end_thread(transcript);
}

/* Time spent waiting in a watched routine is the simulation's to work out, unless the wait fails.
 */
static void add_blocking(Transcript *transcript, const WireMessage *message) {
    TranscribedThread *thread = current_thread(transcript);
    uint32_t microseconds = (uint32_t)fmin(round((double)message->a / 1e6), UINT32_MAX);
    if (thread->routine)
        thread->timed_out_us = microseconds;
    else
        transcript_put_event(transcript,
                             (Event){.detail = microseconds,
                                     .type = message->count ? EVENT_TIMEOUT : EVENT_BLOCKED});
}

static void add_attachment(Transcript *transcript, const WireMessage *message) {
    if (message->count > 2 * sizeof message->a ||
        transcript->attached + message->count > sizeof transcript->attachment)
        return;
    memcpy((char *)&transcript->attachment + transcript->attached, message, message->count);
    transcript->attached += message->count;
}

static void add_message(Transcript *transcript, const WireMessage *message) {
    uint32_t thread = transcript->earlier_threads + (uint32_t)message->a;
    switch ((WireType)message->type) {
    case WIRE_BRANCH:
    case WIRE_ATTACHMENT:
        break;
    case WIRE_LOAD:
    case WIRE_STORE:
    case WIRE_ATOMIC:
        transcribe_reference(transcript, message);
        break;
    case WIRE_PROGRAM:
        start_program(transcript);
        break;
    case WIRE_MODULE:
        learn_module(transcript, message);
        break;
    case WIRE_THREAD:
        switch_to(transcript, thread);
        break;
    case WIRE_SPAWN:
        transcript_put_event(transcript, (Event){.object = thread, .type = EVENT_SPAWN});
        break;
    case WIRE_EXIT:
        add_exit(transcript, message->a);
        break;
    case WIRE_CALL:
        transcribe_call(transcript, message);
        break;
    case WIRE_RETURN:
        transcribe_return(transcript, message->count ? JUMPED_OUT : (int)message->a);
        break;
    case WIRE_BLOCKED:
        add_blocking(transcript, message);
        break;
    case WIRE_FORK:
        transcript->has_forked = true;
        break;
    case WIRE_TIMER:
        transcript->has_timers = true;
        break;
    case WIRE_FUTEX_WAIT:
        transcript->has_own_waits |= message->count || !is_in_glibc(transcript, message->a);
        break;
    }
}

void transcript_add(Transcript *transcript, const WireMessage *message) {
    if (message->type == WIRE_BRANCH) {
        add_branch(transcript, message);
    } else if (message->type == WIRE_ATTACHMENT) {
        add_attachment(transcript, message);
    } else {
        add_message(transcript, message);
        memset(&transcript->attachment, 0, transcript->attached);
        transcript->attached = 0;
    }
}

void transcript_finish(Transcript *transcript) {
    if (!transcript->history->has_failed)
        end_all_threads(transcript);
    transcript->history->has_failed |= !trace_writer_close(&transcript->spool, &(Error){0});
}

void transcript_free(Transcript *transcript) {
    free(transcript->threads.items);
    free(transcript->threads_by_identity.items);
    free(transcript->objects.items);
    free(transcript->modules);
    free(transcript->origins.items);
    free(transcript->mappings.items);
    number_map_free(&transcript->posix_identities);
    number_map_free(&transcript->declared_code);
    number_map_free(&transcript->origin_hashes);
    symbols_free(&transcript->symbols);
}
