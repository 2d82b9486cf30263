/* The threads and their branches. */
#include "capture/valgrind/transcript.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/limits.h"

bool transcript_init(Transcript *transcript, TraceWriter *writer, const Routines *routines,
                     uint64_t step_ps) {
    Shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *transcript =
        (Transcript){writer, routines, step_ps, .shared = shared == MAP_FAILED ? NULL : shared,
                     .symbols = {.shared = shared, .arena = &transcript->arena}};
    trace_write(writer, (Record){RECORD_MACHINE, "step_ns", .amount = (double)step_ps / 1000});
    return transcript->shared && ARRAY_PUSH(transcript->threads, (TracedThread){0});
}

static void put_last_branch(Transcript *transcript) {
    Record *branch = &current_thread(transcript)->last_branch;
    if (branch->type == RECORD_BRANCH)
        trace_write(transcript->writer, *branch);
    branch->type = RECORD_END_OF_FILE;
}

void transcript_put(Transcript *transcript, Record record) {
    put_last_branch(transcript);
    trace_write(transcript->writer, record);
}

static void write_about_thread(Transcript *transcript, RecordType type, uint32_t thread) {
    char name[24];
    snprintf(name, sizeof name, "thread%u", thread);
    trace_write(transcript->writer, (Record){type, .name = name});
}

void transcript_put_about_thread(Transcript *transcript, RecordType type, uint32_t thread) {
    put_last_branch(transcript);
    write_about_thread(transcript, type, thread);
}

/* A routine that is left by a jump, as on cancellation, still has to return in the trace. */
static void add_branch(Transcript *transcript, const WireMessage *message) {
    TracedThread *thread = current_thread(transcript);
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
    while (number >= transcript->threads.count) {
        if (!ARRAY_PUSH(transcript->threads, (TracedThread){0})) {
            transcript->has_failed = true;
            return;
        }
    }
    transcript->current = number;
    write_about_thread(transcript, RECORD_THREAD, number);
    bool is_new = current_thread(transcript)->number == 0;
    current_thread(transcript)->number = number;
    if (is_new && number > 1)
        write_about_thread(transcript, RECORD_BEGIN, number);
}

static void end_thread(Transcript *transcript) {
    TracedThread *thread = current_thread(transcript);
    if (thread->routine && thread->routine->role != ROLE_NONE)
        transcript_put(transcript, (Record){.type = RECORD_FAILED});
    transcript_put_about_thread(transcript, RECORD_END, thread->number);
    thread->has_ended = true;
    free(thread->held.items);
    memset(&thread->held, 0, sizeof thread->held);
}

/* Those that a signal or an exec has killed did not say so. */
static void end_all_threads(Transcript *transcript) {
    for (uint32_t number = 1; number < transcript->threads.count; number++) {
        if (transcript->threads.items[number].has_ended ||
            !transcript->threads.items[number].number)
            continue;
        switch_to(transcript, number);
        end_thread(transcript);
    }
}

static void start_program(Transcript *transcript) {
    transcript->earlier_threads = (uint32_t)transcript->threads.count - 1;
    if (transcript->current > 0)
        transcript_put_about_thread(transcript, RECORD_SPAWN, transcript->earlier_threads + 1);
    end_all_threads(transcript);
    transcript->program_tag = transcript->programs++ << 56;
    transcript->mappings.count = 0;
}

static void add_exit(Transcript *transcript, uint64_t posix_identity) {
    TracedObject *identity = object_at(transcript, posix_identity);
    if (identity)
        identity->count = transcript->current;
    end_thread(transcript);
}

/* Time spent waiting for a lock is the simulation's to work out. */
static void add_blocking(Transcript *transcript, const WireMessage *message) {
    const Routine *routine = current_thread(transcript)->routine;
    uint64_t steps = message->a / transcript->step_ps;
    if (!routine || routine->role == ROLE_NONE || routine->role == ROLE_WAIT)
        transcript_put(transcript, (Record){message->count ? RECORD_SLEEP : RECORD_IOWAIT,
                                            .amount = fmin((double)steps, MAX_DURATION_STEPS)});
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
        transcript_put_about_thread(transcript, RECORD_SPAWN, thread);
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
    end_all_threads(transcript);
    declare_locks(transcript);
}

void transcript_free(Transcript *transcript) {
    for (size_t i = 0; i < transcript->threads.count; i++)
        free(transcript->threads.items[i].held.items);
    free(transcript->threads.items);
    free(transcript->mappings.items);
    free(transcript->objects.items);
    free(transcript->locks.items);
    number_map_free(&transcript->declared_code);
    number_map_free(&transcript->origins);
    number_map_free(&transcript->object_numbers);
    symbols_free(&transcript->symbols);
    arena_free(&transcript->arena);
    if (transcript->shared)
        munmap(transcript->shared, sizeof(Shared));
}
