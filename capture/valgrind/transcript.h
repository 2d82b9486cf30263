/* Turns the tracer's messages into an instruction trace as they come. It keeps a little for each
 * thread, lock and call site, and nothing for an event. */
#pragma once

#include "base/number_map.h"
#include "capture/names/symbols.h"
#include "capture/valgrind/routines.h"
#include "traces/formats/writer.h"

/* A lock, condition variable, semaphore, barrier or pthread_t, under its address. */
typedef struct {
    uint64_t identity; /* its address in the trace, which changes when it is made anew */
    uint32_t origin;
    uint32_t holder;                    /* the thread that holds it alone, or 0 */
    uint32_t first_waiter, last_waiter; /* threads */
    uint32_t count;                     /* a barrier's size; a semaphore's posts; a thread */
    bool is_listed;
} TracedObject;

typedef struct {
    uint64_t identity;
    uint32_t origin;
    const Routine *routine; /* that first took it */
} ListedLock;

typedef struct {
    uint32_t number;
    Record last_branch; /* held back, since a call's has to name the caller rather than a stub */
    bool has_ended;
    ARRAY(uint64_t) held;

    const Routine *routine; /* the watched one that it is in */
    WireCall call;
    uint64_t return_address;
    uint64_t written_lock; /* what the routine's own stores say that its lock is */
    bool is_lock_sure, is_returning;
    uint32_t next_waiter, woken_by;
} TracedThread;

typedef struct {
    uint64_t start, end, bias;
    uint32_t module;
    bool is_glibc;
} Mapping;

typedef struct {
    TraceWriter *writer;
    const Routines *routines;
    uint64_t step_ps;

    union {
        WireCall call;
        WireModule module;
    } attachment;
    size_t attached;

    ARRAY(TracedThread) threads; /* from 1 */
    uint32_t current, earlier_threads;
    uint64_t program_tag; /* in the top bits of addresses, so that those after an exec are new */

    Shared *shared; /* for its tables of modules and origins, from which names are made */
    Symbols symbols;
    Arena arena;
    ARRAY(Mapping) mappings;
    NumberMap declared_code, origins, object_numbers;
    ARRAY(TracedObject) objects;
    ARRAY(ListedLock) locks;

    bool was_called[MOST_WATCHED_ROUTINES];
    uint64_t instructions, acquisitions, programs;
    const Routine *overlapping, *unmatched; /* one that took a held lock, or released another's */
    bool has_forked, has_timers, has_own_waits;
    bool has_failed; /* for lack of memory */
} Transcript;

/* transcript.c */
bool transcript_init(Transcript *transcript, TraceWriter *writer, const Routines *routines,
                     uint64_t step_ps);
void transcript_add(Transcript *transcript, const WireMessage *message);
void transcript_finish(Transcript *transcript);
void transcript_free(Transcript *transcript);

/* Writes a record of the current thread. */
void transcript_put(Transcript *transcript, Record record);
void transcript_put_about_thread(Transcript *transcript, RecordType type, uint32_t thread);

static inline TracedThread *current_thread(Transcript *transcript) {
    return &transcript->threads.items[transcript->current];
}

/* transcript_calls.c */
void transcribe_call(Transcript *transcript, const WireMessage *message);
void transcribe_reference(Transcript *transcript, const WireMessage *message);
enum { JUMPED_OUT = INT32_MIN }; /* the result of a routine that did not return */
void transcribe_return(Transcript *transcript, int result);

/* transcript_names.c */
void learn_module(Transcript *transcript, const WireMessage *message);
bool is_in_glibc(const Transcript *transcript, uint64_t address);
void declare_routine(Transcript *transcript, const Routine *routine, uint64_t entry);
void declare_caller(Transcript *transcript, uint64_t return_address);
void declare_locks(Transcript *transcript);

/* It lasts until the next call. NULL if memory runs out. */
TracedObject *object_at(Transcript *transcript, uint64_t address);
uint32_t origin_of_lock(Transcript *transcript, uint64_t address, bool was_made);
