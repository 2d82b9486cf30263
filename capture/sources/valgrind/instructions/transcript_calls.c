/* Turns calls of the watched routines into events: which lock or other object, and with what
 * outcome. */
#include <errno.h>

#include "base/limits.h"
#include "capture/smpsim.h"
#include "capture/sources/glibc_types.h"
#include "capture/sources/valgrind/instructions/transcript.h"

enum { FRAME_BYTES = 1 << 16 };

static uint64_t lock_address(const TranscribedThread *thread) {
    uint8_t position = thread->routine->position;
    return position ? thread->call.arguments[position - 1] : thread->written_lock;
}

/* The branch that led here came from a linker's stub, or was a tail call. */
static void put_branch_from_caller(Transcript *transcript, uint64_t entry) {
    TranscribedThread *thread = current_thread(transcript);
    declare_routine(transcript, thread->routine, entry);
    declare_caller(transcript, thread->return_address);
    if (thread->last_branch.type != RECORD_BRANCH)
        thread->last_branch = (Record){.type = RECORD_BRANCH};
    thread->last_branch.address = (thread->return_address - 1) | transcript->program_tag;
    thread->last_branch.target = entry | transcript->program_tag;
}

/* The object at an address, of the type that the current routine works on. */
static uint32_t object_at(Transcript *transcript, uint64_t address) {
    return history_object_at(transcript->history, address | transcript->program_tag,
                             current_thread(transcript)->routine->type);
}

/* It lasts until the next call. */
static ObjectState *state_of(Transcript *transcript, uint32_t object) {

    while (object >= transcript->objects.count) {
        if (!ARRAY_PUSH(transcript->objects, (ObjectState){0})) {
            transcript->history->has_failed = true;
            return transcript->objects.items; /* that of object 0, which stands for none */
        }
    }
    return &transcript->objects.items[object];
}

static void put_in_order(Transcript *transcript, EventType type, uint32_t object) {
    transcript_put_event(
        transcript, (Event){.object = object, ++transcript->serial, (uint8_t)type, .flags = 0});
}

static void put_timeout(Transcript *transcript, uint32_t object) {
    uint32_t microseconds = current_thread(transcript)->timed_out_us;
    if (microseconds > 0)
        transcript_put_event(transcript,
                             (Event){.object = object, microseconds, EVENT_TIMEOUT, .flags = 0});
}

static void make_object(Transcript *transcript, const WireCall *call, ObjectType type) {
    uint32_t number =
        history_new_object(transcript->history, call->arguments[0] | transcript->program_tag, type);
    uint32_t count = (uint32_t)call->arguments[2];
    if (type == OBJECT_SEMAPHORE || type == OBJECT_BARRIER)
        transcript->history->objects.items[number].parameter =
            count < MAX_THREADS ? count : MAX_THREADS;
    else
        transcript->history->objects.items[number].origin =
            origin_of_lock(transcript, call->arguments[0], true);
}

static void add_mark(Transcript *transcript, const WireCall *call) {
    if ((int)call->arguments[0] == SMPSIM_MARK_COMMIT)
        transcript_put_event(transcript, (Event){.type = EVENT_COMMIT});
    if (!call->name[0])
        return;
    uint32_t lock = object_at(transcript, call->arguments[2]);
    transcript->history->objects.items[lock].origin =
        origin_of_lock(transcript, call->arguments[2], true);
}

static void arrive(Transcript *transcript, uint32_t barrier) {
    uint32_t size = transcript->history->objects.items[barrier].barrier_size;
    uint32_t round = size > 0 ? state_of(transcript, barrier)->arrivals++ / size : 0;
    transcript_put_event(transcript, (Event){.object = barrier, round, EVENT_BARRIER, .flags = 0});
}

static uint32_t thread_known_as(const Transcript *transcript, uint64_t posix_identity) {
    uint32_t number = number_map_find(&transcript->posix_identities, posix_identity);
    return number < transcript->threads_by_identity.count
               ? transcript->threads_by_identity.items[number]
               : 0;
}

static void acquire(Transcript *transcript, int flags) {
    TranscribedThread *thread = current_thread(transcript);
    const Routine *routine = thread->routine;
    uint32_t lock = object_at(transcript, lock_address(thread));
    SyncObject *object = &transcript->history->objects.items[lock];
    object->type = routine->type == OBJECT_MUTEX    ? type_of_mutex(thread->call.attributes)
                   : routine->type == OBJECT_RWLOCK ? type_of_rwlock(thread->call.attributes)
                                                    : routine->type;
    if (!object->origin)
        object->origin = origin_of_lock(transcript, lock_address(thread), false);

    /* A holder that is inside a routine may have let go already. */
    uint32_t *holder = &state_of(transcript, lock)->holder;
    if (routine_is_own(routine) && *holder && *holder != transcript->current &&
        !transcript->threads.items[*holder].routine)
        transcript->overlapping = routine;
    *holder = routine->effect == DOES_ACQUIRE_SHARED ? 0 : transcript->current;
    flags |= flags_of_acquisition(routine->effect, routine->patience);
    transcript_put_event(transcript,
                         (Event){.object = lock, .type = EVENT_ACQUIRE, (uint8_t)flags});
}

static void release(Transcript *transcript) {
    uint32_t lock = object_at(transcript, lock_address(current_thread(transcript)));
    ObjectState *state = state_of(transcript, lock);
    note_release(transcript, transcript->history->objects.items[lock].origin);
    /* Only a lock that someone holds can be handed over: pthread_spin_init looks like a release. */
    int flags = state->holder ? FLAG_FOREIGN : 0;
    if (state->holder == transcript->current ||
        !routine_is_own(current_thread(transcript)->routine))
        state->holder = 0;
    transcript_put_event(transcript,
                         (Event){.object = lock, .type = EVENT_RELEASE, (uint8_t)flags});
}

static void begin_wait(Transcript *transcript) {
    TranscribedThread *thread = current_thread(transcript);
    release(transcript);
    thread->awaited = history_object_at(
        transcript->history, thread->call.arguments[0] | transcript->program_tag, OBJECT_CONDITION);
    put_in_order(transcript, EVENT_WAIT_BEGIN, thread->awaited);
}

static void end_wait(Transcript *transcript, int result) {
    uint32_t condition = current_thread(transcript)->awaited;
    if (result == 0)
        put_in_order(transcript, EVENT_WAIT_END, condition);
    else
        put_timeout(transcript, condition);
    acquire(transcript, FLAG_RETAKEN);
}

/* glibc's calls of its own routines are not the program's. */
static bool has_acquired(const Transcript *transcript, const TranscribedThread *thread,
                         int result) {
    if (routine_is_own(thread->routine))
        return result != JUMPED_OUT;
    return (result == 0 || result == EOWNERDEAD) &&
           !is_in_glibc(transcript, thread->return_address);
}

static void end_lock_operation(Transcript *transcript, int result) {
    TranscribedThread *thread = current_thread(transcript);
    CallEffect effect = thread->routine->effect;
    if (effect == DOES_WAIT) {
        end_wait(transcript, result);
    } else if (lock_address(thread) && effect == DOES_RELEASE) {
        release(transcript);
    } else if (lock_address(thread) && has_acquired(transcript, thread, result)) {
        acquire(transcript, 0);
    } else {
        transcript_put(transcript, (Record){.type = RECORD_FAILED});
        put_timeout(transcript,
                    lock_address(thread) ? object_at(transcript, lock_address(thread)) : 0);
    }
}

/* An init call zeroes the stamp too, but that life has been noted already. */
static void notice_new_life(Transcript *transcript) {
    const TranscribedThread *thread = current_thread(transcript);
    if (!thread->call.is_unstamped)
        return;
    uint32_t lock = object_at(transcript, lock_address(thread));
    if (state_of(transcript, lock)->is_stamped)
        lock =
            history_new_object(transcript->history, lock_address(thread) | transcript->program_tag,
                               thread->routine->type);
    state_of(transcript, lock)->is_stamped = true;
}

static void begin_routine(Transcript *transcript, uint64_t entry) {
    TranscribedThread *thread = current_thread(transcript);
    const WireCall *call = &thread->call;
    switch (thread->routine->effect) {
    case DOES_ACQUIRE:
    case DOES_ACQUIRE_SHARED:
    case DOES_RELEASE:
    case DOES_WAIT:
        notice_new_life(transcript);
        put_branch_from_caller(transcript, entry);
        if (thread->routine->effect == DOES_WAIT)
            begin_wait(transcript);
        break;
    case DOES_MAKE:
        make_object(transcript, call, thread->routine->type);
        break;
    case DOES_SIGNAL:
    case DOES_BROADCAST:
    case DOES_POST:
        put_in_order(transcript, event_of_waking(thread->routine->effect),
                     object_at(transcript, call->arguments[0]));
        break;
    case DOES_TAKE:
        thread->awaited = object_at(transcript, call->arguments[0]);
        break;
    case DOES_ARRIVE:
        arrive(transcript, object_at(transcript, call->arguments[0]));
        break;
    case DOES_MARK:
        add_mark(transcript, call);
        break;
    case DOES_JOIN:
        break;
    }
}

void transcribe_call(Transcript *transcript, const WireMessage *message) {
    TranscribedThread *thread = current_thread(transcript);
    if (message->count >= transcript->routines->count)
        return;
    transcript->was_called[message->count] = true;
    thread->routine = &transcript->routines->items[message->count];
    thread->call = transcript->attachment.call;
    thread->call.frames[0] = thread->return_address = message->b;
    thread->written_lock = thread->timed_out_us = thread->awaited = 0;
    thread->is_lock_sure = false;
    begin_routine(transcript, message->a);
}

void transcribe_reference(Transcript *transcript, const WireMessage *message) {
    TranscribedThread *thread = current_thread(transcript);
    RecordType type = message->type == WIRE_LOAD    ? RECORD_LOAD
                      : message->type == WIRE_STORE ? RECORD_STORE
                                                    : RECORD_ATOMIC;
    transcript_put(transcript, (Record){type, .address = message->a | transcript->program_tag});
    bool is_on_stack = thread->call.stack - message->a < FRAME_BYTES;
    if (type == RECORD_LOAD || is_on_stack || thread->is_lock_sure ||
        (type == RECORD_STORE && thread->written_lock))
        return;
    thread->written_lock = message->a;
    thread->is_lock_sure = type == RECORD_ATOMIC;
}

void transcribe_return(Transcript *transcript, int result) {
    TranscribedThread *thread = current_thread(transcript);
    if (!thread->routine)
        return;
    CallEffect effect = thread->routine->effect;
    thread->is_returning = effect_is_on_lock(effect);
    if (effect_is_on_lock(effect))
        end_lock_operation(transcript, result);
    else if (result != 0)
        put_timeout(transcript, thread->awaited);
    else if (effect == DOES_TAKE)
        put_in_order(transcript, EVENT_TAKE, thread->awaited);
    else if (effect == DOES_JOIN)
        transcript_put_event(
            transcript, (Event){.object = thread_known_as(transcript, thread->call.arguments[0]),
                                .type = EVENT_JOIN});
    thread->routine = NULL;
}
