/* What the watched routines do: which lock they take, whether they get it, and who wakes whom. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "base/limits.h"
#include "capture/smpsim.h"
#include "capture/valgrind/transcript.h"

enum { MADE_ANEW_SHIFT = 48, FRAME_BYTES = 1 << 16 };

static uint64_t lock_address(const TracedThread *thread) {
    uint8_t position = thread->routine->position;
    return position ? thread->call.arguments[position - 1] : thread->written_lock;
}

static TracedObject *first_argument(Transcript *transcript) {
    return object_at(transcript, current_thread(transcript)->call.arguments[0]);
}

static void put_about_object(Transcript *transcript, RecordType type, const TracedObject *object) {
    char name[40];
    bool is_barrier = type == RECORD_BARRIER;
    snprintf(name, sizeof name, "%s@%" PRIx64, is_barrier ? "barrier" : "semaphore",
             object->identity);
    transcript_put(transcript, (Record){type, name, .amount = is_barrier ? object->count : 0});
}

/* One thread's wake-ups of another come in order, so one event serves the pair. */
static void put_wake(Transcript *transcript, RecordType type, uint32_t waker, uint32_t woken) {
    char name[40];
    snprintf(name, sizeof name, "wake%u>%u", waker, woken);
    transcript_put(transcript, (Record){type, .name = name});
}

static void make_anew(TracedObject *object) {
    const uint64_t mask = UINT64_C(0xff) << MADE_ANEW_SHIFT;
    uint64_t times = object->identity + ((uint64_t)object->is_listed << MADE_ANEW_SHIFT);
    *object = (TracedObject){.identity = (object->identity & ~mask) | (times & mask)};
}

static void join_waiters(Transcript *transcript, TracedObject *condition) {
    TracedThread *thread = current_thread(transcript);
    thread->next_waiter = thread->woken_by = 0;
    *(condition->first_waiter ? &transcript->threads.items[condition->last_waiter].next_waiter
                              : &condition->first_waiter) = thread->number;
    condition->last_waiter = thread->number;
}

static void leave_waiters(Transcript *transcript, TracedObject *condition) {
    uint32_t before = 0;
    uint32_t *link = &condition->first_waiter;
    for (; *link && *link != transcript->current;
         link = &transcript->threads.items[*link].next_waiter)
        before = *link;
    if (*link && (*link = current_thread(transcript)->next_waiter) == 0)
        condition->last_waiter = before;
}

/* A signal is taken to wake the longest waiter. */
static void wake_waiters(Transcript *transcript, TracedObject *condition, bool wakes_all) {
    for (bool goes_on = true; goes_on && condition->first_waiter; goes_on = wakes_all) {
        TracedThread *waiter = &transcript->threads.items[condition->first_waiter];
        condition->first_waiter = waiter->next_waiter;
        waiter->woken_by = transcript->current;
        put_wake(transcript, RECORD_POST, transcript->current, waiter->number);
    }
}

static void add_mark(Transcript *transcript, const WireCall *call) {
    if ((int)call->arguments[0] == SMPSIM_MARK_COMMIT)
        transcript_put(transcript, (Record){.type = RECORD_COMMIT});
    TracedObject *lock = call->name[0] ? object_at(transcript, call->arguments[2]) : NULL;
    if (lock)
        lock->origin = origin_of_lock(transcript, call->arguments[2], true);
}

static void begin_deed(Transcript *transcript, Deed deed, TracedObject *object) {
    const WireCall *call = &current_thread(transcript)->call;
    if (deed == DOES_MAKE_LOCK || deed == DOES_MAKE_SEMAPHORE || deed == DOES_MAKE_BARRIER)
        make_anew(object);
    if (deed == DOES_MAKE_LOCK) {
        object->origin = origin_of_lock(transcript, call->arguments[0], true);
    } else if (deed == DOES_MAKE_SEMAPHORE || deed == DOES_MAKE_BARRIER) {
        object->is_listed = true;
        object->count =
            (uint32_t)call->arguments[2] < MAX_THREADS ? (uint32_t)call->arguments[2] : MAX_THREADS;
        for (uint32_t i = 0; deed == DOES_MAKE_SEMAPHORE && i < object->count; i++)
            put_about_object(transcript, RECORD_POST, object);
    } else if (deed == DOES_SIGNAL || deed == DOES_BROADCAST) {
        wake_waiters(transcript, object, deed == DOES_BROADCAST);
    } else if (deed == DOES_POST) {
        object->count++;
        put_about_object(transcript, RECORD_POST, object);
    } else if (deed == DOES_MARK) {
        add_mark(transcript, call);
    }
}

/* A take whose post was not traced would wait for ever. */
static void end_deed(Transcript *transcript, Deed deed, TracedObject *object, int result) {
    if (object->count == 0)
        return;
    if (deed == DOES_TAKE && result == 0) {
        object->count--;
        put_about_object(transcript, RECORD_WAIT, object);
    } else if (deed == DOES_JOIN && result == 0) {
        transcript_put_about_thread(transcript, RECORD_JOIN, object->count);
    } else if (deed == DOES_BARRIER) {
        put_about_object(transcript, RECORD_BARRIER, object);
    }
}

static uint64_t *find_hold(TracedThread *thread, uint64_t identity) {
    for (size_t i = thread->held.count; i-- > 0;)
        if (thread->held.items[i] == identity)
            return &thread->held.items[i];
    return NULL;
}

static void put_argument(Transcript *transcript, const TracedObject *lock) {
    transcript_put(transcript, (Record){RECORD_ARGUMENT, .address = lock->identity});
}

/* The branch that led here came from a linker's stub, or was a tail call. */
static void put_branch_from_caller(Transcript *transcript, uint64_t entry) {
    TracedThread *thread = current_thread(transcript);
    declare_routine(transcript, thread->routine, entry);
    declare_caller(transcript, thread->return_address);
    if (thread->last_branch.type != RECORD_BRANCH)
        thread->last_branch = (Record){.type = RECORD_BRANCH};
    thread->last_branch.address = (thread->return_address - 1) | transcript->program_tag;
    thread->last_branch.target = entry | transcript->program_tag;
}

static void begin_wait(Transcript *transcript) {
    TracedThread *thread = current_thread(transcript);
    const TracedObject *lock = object_at(transcript, lock_address(thread));
    if (lock && find_hold(thread, lock->identity))
        put_argument(transcript, lock);
    else
        transcript_put(transcript, (Record){.type = RECORD_FAILED});
    TracedObject *condition = first_argument(transcript);
    if (condition)
        join_waiters(transcript, condition);
}

static void end_wait(Transcript *transcript, int result) {
    const TracedThread *thread = current_thread(transcript);
    TracedObject *condition = first_argument(transcript);
    if (condition && !thread->woken_by)
        leave_waiters(transcript, condition);
    if (thread->woken_by && result == 0)
        put_wake(transcript, RECORD_WAIT, thread->woken_by, thread->number);
}

/* One that is inside a routine may have let go already. */
static bool is_held_by_another(const Transcript *transcript, const TracedObject *lock) {
    TracedThread *holder = &transcript->threads.items[lock->holder];
    return lock->holder != transcript->current && !holder->routine &&
           find_hold(holder, lock->identity);
}

static bool take(Transcript *transcript, TracedObject *lock, int result) {
    TracedThread *thread = current_thread(transcript);
    const Routine *routine = thread->routine;
    if (routine->is_own ? result == JUMPED_OUT
                        : ((result != 0 && result != EOWNERDEAD) ||
                           is_in_glibc(transcript, thread->return_address)))
        return false;
    if (routine->is_own && is_held_by_another(transcript, lock))
        transcript->overlapping = routine;
    lock->holder = routine->role == ROLE_ACQUIRE ? thread->number : 0;
    if (!lock->origin)
        lock->origin = origin_of_lock(transcript, lock_address(thread), false);
    if (!lock->is_listed)
        transcript->has_failed |=
            !ARRAY_PUSH(transcript->locks, (ListedLock){lock->identity, lock->origin, routine});
    lock->is_listed = true;
    transcript->acquisitions += !find_hold(thread, lock->identity);
    return thread->held.count < MAX_HELD_LOCKS && ARRAY_PUSH(thread->held, lock->identity);
}

static bool let_go(Transcript *transcript, const TracedObject *lock) {
    TracedThread *thread = current_thread(transcript);
    uint64_t *hold = find_hold(thread, lock->identity);
    if (hold)
        *hold = thread->held.items[--thread->held.count];
    else if (thread->routine->is_own || (lock->holder && thread->routine->type != OBJECT_SPIN))
        transcript->unmatched = thread->routine;
    return hold != NULL;
}

static void end_lock_operation(Transcript *transcript, int result) {
    TracedThread *thread = current_thread(transcript);
    TracedObject *lock = lock_address(thread) ? object_at(transcript, lock_address(thread)) : NULL;
    if (lock && (thread->routine->role == ROLE_RELEASE ? let_go(transcript, lock)
                                                       : take(transcript, lock, result)))
        put_argument(transcript, lock);
    else
        transcript_put(transcript, (Record){.type = RECORD_FAILED});
}

void transcribe_call(Transcript *transcript, const WireMessage *message) {
    TracedThread *thread = current_thread(transcript);
    if (message->count >= transcript->routines->count)
        return;
    transcript->was_called[message->count] = true;
    thread->routine = &transcript->routines->items[message->count];
    thread->call = transcript->attachment.call;
    thread->call.frames[0] = thread->return_address = message->b;
    thread->written_lock = thread->is_lock_sure = 0;
    if (thread->routine->deed == DOES_LOCKING)
        put_branch_from_caller(transcript, message->a);
    else if (first_argument(transcript))
        begin_deed(transcript, thread->routine->deed, first_argument(transcript));
    if (thread->routine->role == ROLE_WAIT)
        begin_wait(transcript);
}

void transcribe_reference(Transcript *transcript, const WireMessage *message) {
    TracedThread *thread = current_thread(transcript);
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
    TracedThread *thread = current_thread(transcript);
    if (!thread->routine)
        return;
    thread->is_returning = thread->routine->deed == DOES_LOCKING;
    if (thread->routine->role == ROLE_WAIT)
        end_wait(transcript, result);
    else if (thread->routine->deed == DOES_LOCKING)
        end_lock_operation(transcript, result);
    else if (first_argument(transcript))
        end_deed(transcript, thread->routine->deed, first_argument(transcript), result);
    thread->routine = NULL;
}
