/* Takes the tracer's messages as they come. What threads do to locks and to each other goes into a
 * history. All else, which is nearly everything, goes into its spool. */
#pragma once

#include "capture/history/instruction_trace.h"
#include "capture/names/symbols.h"
#include "capture/sources/valgrind/instructions/routines.h"
#include "traces/formats/writer.h"

typedef struct {
    Record last_branch; /* held back, since a call's has to name the caller rather than a stub */
    bool has_ended;

    const Routine *routine; /* the watched one that it is in */
    WireCall call;
    uint64_t return_address;
    uint64_t written_lock; /* what the routine's own stores say that its lock is */
    bool is_lock_sure, is_returning;
    uint32_t awaited;      /* the object that the routine waits for */
    uint32_t timed_out_us; /* how long the routine has been blocked for, in vain */
} TranscribedThread;

typedef struct {
    uint64_t start, end, bias;
    uint32_t module;
    bool is_glibc;
} ModuleRange;

typedef struct {
    uint32_t holder;   /* the thread that holds a lock alone, or 0 */
    uint32_t arrivals; /* at a barrier */
    bool is_stamped;
} ObjectState;

typedef struct {
    TraceWriter spool;
    History *history;
    const Routines *routines;
    union {
        WireCall call;
        WireModule module;
    } attachment;
    size_t attached;

    ARRAY(TranscribedThread) threads; /* numbered as in the history */
    uint32_t current, earlier_threads;
    uint64_t program_tag; /* in the top bits of addresses, so that those after an exec are new */
    NumberMap posix_identities;
    ARRAY(uint32_t) threads_by_identity;
    ARRAY(ObjectState) objects; /* numbered as in the history */
    uint32_t serial;

    Module *modules;
    uint32_t module_count;
    ARRAY(Origin) origins;
    Symbols symbols;
    ARRAY(ModuleRange) mappings;
    NumberMap declared_code, origin_hashes;

    bool was_called[MOST_WATCHED_ROUTINES];
    uint64_t instructions, programs;
    const Routine *overlapping; /* one that took a lock which another thread held */
    bool has_forked, has_timers, has_own_waits;
} Transcript;

/* transcript.c. If memory runs out, the history says that it has failed. */
void transcript_init(Transcript *transcript, History *history, FILE *spool,
                     const Routines *routines);
void transcript_add(Transcript *transcript, const WireMessage *message);
void transcript_finish(Transcript *transcript);
void transcript_free(Transcript *transcript);

/* These are about the current thread. */
void transcript_put(Transcript *transcript, Record record);
void transcript_put_event(Transcript *transcript, Event event);

static inline TranscribedThread *current_thread(Transcript *transcript) {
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
uint32_t origin_of_lock(Transcript *transcript, uint64_t address, bool was_made);

void note_release(Transcript *transcript, uint32_t origin);

/* transcript_warnings.c */
void transcript_warn(Warnings *warnings, const Transcript *transcript);
