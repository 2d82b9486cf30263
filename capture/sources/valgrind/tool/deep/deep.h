/* The mode behind --deep. ../README.md says how its parts fit together. */
#pragma once

#include "capture/sources/deep_requests.h"
#include "capture/sources/valgrind/deep/log.h"
#include "capture/sources/valgrind/tool/tool.h"

#define NEVER (~0ULL)

enum { FILTER_LINES = 1 << 16, MOST_TAKES = 24, MOST_LOOKS = 6, RECENT_LINES = 16, ARRIVALS = 2 };

/* Generated code reads and writes these. They are of the thread that is running. */
typedef struct {
    ULong clock, next_tick;
    ULong sees_loads;
    const UChar *store_filter; /* by line */
    Addr return_above;         /* a return that leaves the stack pointer above this is reported */
} Running;

/* A key is the same for all who share the byte: a space of addresses, and a place in it. */
typedef struct {
    Addr address;
    ULong key;
} MemoryWord;

typedef struct {
    MemoryWord word;
    Addr code;
    ULong clock;
    UInt size;
} MemoryAccess;

/* A change to a word that its thread may yet undo; or, with no manner, a hold of the library's. */
typedef struct {
    MemoryAccess access;
    ULong before, after;
    Manner *manner;
    UInt line; /* 0 if it is not shared */
    UInt serial, waits, real_holds;
    Entry acquisition; /* the library's */
    Bool is_logged, is_sampled;
} Take;

typedef struct {
    MemoryWord word;
    UInt sign; /* the number of signs that there had been */
} Look;

typedef struct {
    Bool is_attentive, is_confirmed, has_looked_again, has_yielded, is_looping, is_patient;
    ULong began, last_sign; /* by the clock */
    ULong began_at, spun;
    UInt signs, yields, look_count;
    Look looks[MOST_LOOKS];
    MemoryWord contact;
    ULong contact_clock;
    UInt failures; /* in a row, on the contact */
    Bool has_logged_contact;
    Bool has_spun_first; /* before its last sleep */
    /* A probe looks for a loop that gets nowhere. */
    UInt probe_blocks;
    ULong probe_state, next_probe, probe_gap, last_active;
    ULong arrivals[ARRIVALS], arrival_clock;
} Waiting;

/* One system call. The times are filled in without valgrind's lock. */
typedef struct {
    ULong began_at, cpu_ns, wall_ns, queued_ns;
    ULong switches; /* when queued_ns was read */
    UWord number;
    Bool is_pending; /* the kernel has yet to get it */
    Bool is_timed, has_slept, has_used_disk;
} GuestCall;

typedef struct LineStack LineStack;

typedef struct {
    ThreadId id;
    UShort user, turn;
    Running saved;

    ThreadIdentity identity; /* all zeros until the library gives it */
    DeepThread *record;      /* NULL until it has something to log */
    UInt chunk;
    ULong first_clock, logged_clock;

    Bool is_sampling;
    ULong last_tick, next_report;

    Addr library_stack; /* as it entered the library; 0 outside */
    ULong library_clock;
    Addr interrupted_stack;        /* that, while a signal handler runs */
    UInt last_released, last_site; /* of the library's locks */
    Bool is_release_logged;

    Addr allocator_stack; /* likewise */
    ULong allocation_size;
    Addr allocation_slot; /* for posix_memalign's result */
    UInt allocation_stack;

    Take takes[MOST_TAKES];
    UInt take_count;
    struct {
        ULong key, clock;
        UInt last_finished;
    } last_give;
    struct {
        ULong line, clock;
        Bool has_written;
    } recent[RECENT_LINES];
    Waiting waiting;
    GuestCall call;

    ULong steps; /* of its own, without the kernel's */
    UInt waits;
    LineStack *lines;
    TrafficSpan *span, *last_span; /* the first is NULL outside the window */
    Addr miss_code;
    ULong miss_lead;
} GuestThread;

extern DeepLog *deep;
extern Running running;
extern GuestThread *self;
extern UInt living_threads; /* in this process */

static inline ULong get_register(PtrdiffT offset) {
    return register_of(self->id, offset);
}

static inline ULong larger(ULong a, ULong b) {
    return a > b ? a : b;
}

static inline ULong smaller(ULong a, ULong b) {
    return a < b ? a : b;
}

/* The clock stands still in the library, though generated code goes on counting. */
static inline ULong clock_now(void) {
    return self->library_stack ? self->library_clock : running.clock;
}

static inline void clock_set(ULong clock) {
    running.clock = self->library_clock = clock;
}

static inline ULong time_now(void) {
    return __builtin_ia32_rdtsc();
}

/* lives.c */
void become_running(ThreadId id);

/* instrument.c. A description is an instruction's address, with a size and a count of steps. */
enum { SIZE_SHIFT = 48, STEPS_SHIFT = 56 };
IRSB *instrument_deeply(IRSB *block, const VexGuestExtents *extents, Int ip_offset);

/* log.c */
void *map_zeros(SizeT size);
void log_open(const HChar *path);
UInt log_number(ULong key, _Atomic uint32_t *count, UInt capacity, Bool *is_new);
Bool log_is_open(void);
void log_append(Entry entry);
void log_event(Entry entry); /* one that is logged whether or not it is sampled */
Entry entry_about(EntryType type, const MemoryAccess *access, UInt line);
void log_rewind(ULong clock);

/* sampling.c */
void sampling_init(void);
void sampling_update(void);
void sampling_hide(void); /* until the next update */
void sampling_spend(ULong entries);
void sampling_add_kernel_time(UInt call, ULong ns);
void sampling_see_stores_at(Addr address);
void sampling_lead(ULong key, Bool lets_all_go);
Bool sampling_follow(ULong key); /* returns false if nobody has led there */
void on_tick(Addr code, ULong pace);

/* pace.c */
UInt pace_of(const IRSB *block, Addr start); /* 0 unless it is a loop by itself */

/* spaces.c */
void spaces_begin_process(void);
void spaces_after_syscall(UInt number, const UWord *arguments, UWord result);
Bool spaces_are_shared(void); /* with any other thread or process */
MemoryWord word_at(Addr address);
Bool is_between_processes(MemoryWord word);

/* lines.c */
void lines_init(void);
UInt line_after_atomic(const MemoryAccess *access); /* 0 if it is not shared */
void on_load(Addr address, ULong description);
void on_store(Addr address, ULong description);
MemoryAccess access_from(Addr address, ULong description);

/* caches.c */
void caches_init(void);
void caches_count_steps(ULong steps, ULong kernel_steps);
void on_sampled_line(ULong line, Addr code, ULong is_store);

/* places.c */
void places_note_mapping(Addr start);
Bool is_library_code(Addr code);
UInt site_of(Addr code);
UInt stack_number(const Addr *frames, UInt count);
UInt line_number(MemoryWord word);

/* heap.c */
typedef struct {
    Addr start;
    ULong size;
    UInt stack, serial;
} HeapBlock;
void heap_init(void);
Long allocator_named(const HChar *name); /* -1 if it is none */
void on_allocator_entry(ULong signature);
void heap_after_return(void);
const HeapBlock *heap_block_at(Addr address);

/* library.c */
Bool library_passes_through(const HChar *function);
void on_library_entry(Addr stack);
void on_return(Addr stack);
void library_before_handler(void);
void library_after_handler(void);
Bool library_handle_request(const UWord *words);
Bool library_is_paused(void);

/* takes.c */
void on_atomic(Addr address, ULong description, ULong before, ULong expected, ULong after);
Bool takes_after_store(const MemoryAccess *access); /* returns whether it gave one back */
void takes_hand_over(ULong key, const MemoryAccess *access);
void takes_forget_recent(ULong key);
void takes_forget_all(void);
void takes_log_open(void);
Bool takes_prolong_burst(void);
void takes_add_library_hold(Entry acquisition);
Bool takes_end_library_hold(UInt object, Bool must_log); /* returns whether to log the release */
Bool is_held_by_another(ULong key);
void takes_note_wait(ULong key, Way way, ULong spun);

/* waiting.c */
void waiting_note_look(MemoryWord word);
void waiting_note_failure(const MemoryAccess *access);
void waiting_note_contact(MemoryWord word);
void waiting_note_arrival(ULong key, ULong change);
void waiting_note_write(const MemoryAccess *access);
void waiting_note_progress(void);
void waiting_tick(Addr code);
ULong waiting_next_tick(void);
void waiting_before_sleep(Way way, const MemoryWord *futex);

Bool waiting_arrived_alike(ULong key);
void on_pause(void);
void on_yield(void);
void give_way(Bool to_other_processes);
void sleep_briefly(void);

/* syscalls.c */
Long raw_call(Long number, Long first, Long second, Long third);
void before_syscall(ThreadId id, UInt number, UWord *arguments, UInt count);
void after_syscall(ThreadId id, UInt number, UWord *arguments, UInt count, SysRes result);
