/* The mode behind --instructions, which reports every branch. */
#pragma once

#include "capture/sources/pthread_calls.h"
#include "capture/sources/valgrind/tool/branches/wire.h"
#include "capture/sources/valgrind/tool/tool.h"

typedef struct {
    const HChar *name;
    CallEffect effect;
    ObjectType type; /* OBJECT_OWN_LOCK unless it is glibc's */
} WatchedRoutine;

typedef struct {
    const HChar *pipe;
    Int parent; /* only its own child is traced */
    UInt told_cpus;
    ULong step_ps; /* how long an instruction takes natively */
    Bool delays_io;
    WatchedRoutine routines[MOST_WATCHED_ROUTINES];
    UInt routine_count;
} TracerOptions;

/* Generated code reads and writes the words. */
typedef struct {
    ULong unreported; /* instructions since the last branch */
    ULong is_in_lock_routine;
    Addr routine_stack; /* as the watched routine was entered; 0 outside one */
    Addr return_address;
    Bool counts_cpus;
    UInt number;
} TracedThread;

extern TracerOptions options;
extern TracedThread traced;
extern ULong executed; /* by all threads, up to their last branches */

/* lives.c */
void become_traced(ThreadId thread);

static inline void set_result(ThreadId thread, ULong value) {
    VG_(set_shadow_regs_area)(thread, 0, REGISTER(RAX), sizeof value, (const UChar *)&value);
}

/* sender.c */
Bool sender_open(void);
Bool sender_is_open(void);
void sender_flush(void);
void sender_close(void); /* without flushing */
void send(WireType type, ULong a, ULong b, UInt count);
void attach(const void *bytes, SizeT length);
void send_branch(Addr from, Addr to);
void send_unreported(ThreadId thread);

/* instrument.c */
IRSB *instrument_branches(IRSB *block, const VexGuestExtents *extents, Int ip_offset);

/* routines.c */
enum { NO_ROUTINE = -1, CPU_COUNTING_ROUTINE = -2 };
Long routine_at(Addr address);
void announce_module_of(Addr address);
void on_routine_entry(Addr entry, Long routine);
void on_traced_return(Addr from, Addr to);
void pretend_after_syscall(ThreadId thread, UInt number, const UWord *arguments, SysRes result);

/* delay.c */
extern ULong next_turn_check; /* the value of `executed` at which delay_must_yield is asked */
void delay_init(void);
void delay_add_thread(ThreadId thread);
void delay_remove_thread(ThreadId thread);
void delay_resume_thread(ThreadId thread);
void delay_interrupt_thread(ThreadId thread);
ULong delay_must_yield(void);
void delay_before_syscall(ThreadId thread, UInt number, const UWord *arguments);
void delay_after_syscall(ThreadId thread, UInt number, const UWord *arguments, SysRes result);

/* syscalls.c */
typedef enum { CALL_OTHER, CALL_SLEEP, CALL_POLL, CALL_FUTEX_WAIT, CALL_IO } CallClass;

#define NO_TIMEOUT (~0ULL)

/* How a system call may block. Times are nanoseconds. */
typedef struct {
    CallClass class;
    ULong timeout;
    Int timeout_clock; /* if it is a time of that clock; else -1 */
} Blocking;

Blocking blocking_of(UInt number, const UWord *arguments);
Bool has_timed_out(Blocking blocking, SysRes result);
void report_blind_spots(ThreadId thread, UInt number, Blocking blocking, SysRes result);
Bool is_futex_wake(UInt number, const UWord *arguments);
Bool may_wake_readers(UInt number, const UWord *arguments);
