/* The study's I/O delay. Tracing slows instructions but not timers and devices, so the tracer keeps
 * the time that the program would have reached natively on one CPU: a step for each instruction,
 * and real time while no thread can run. A thread whose system call ends early by that time is held
 * back, which means that it only yields. The program's clocks show that time too. */
#include "capture/sources/valgrind/tool/branches/tracer.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_threadstate.h>

enum { TURN_INSTRUCTIONS = 40000, SHORTEST_IO_NS = 50000, CLOCKS = 8, NS_PER_SECOND = 1000000000 };

typedef enum { THREAD_GONE, THREAD_ACTIVE, THREAD_IN_SYSCALL, THREAD_HELD } ThreadPhase;

/* Times are nanoseconds from the start. */
typedef struct {
    ThreadPhase phase;
    Blocking blocking;
    Bool has_timed_out;
    Addr futex;
    ULong began, due; /* native */
    ULong really_began, really_yielded;
    ULong queued_before; /* the call */
} Waiter;

ULong next_turn_check;

static Waiter *waiters;
static UInt threads_in[THREAD_HELD + 1];
static ThreadId highest_thread;
static ULong clock_starts[CLOCKS];
static ULong real_now, native_now, accounted_instructions, spare_ps, turn_ends;
static ULong really_wrote;

/* A thread back from the kernel queues for its turn, so its call seems longer than it was. All that
 * were back by this real time have had theirs. */
static ULong served_until;

/* Not one that counts CPU time. */
static Bool is_wall_clock(Long clock) {
    return clock >= 0 && clock < CLOCKS && clock != VKI_CLOCK_PROCESS_CPUTIME_ID &&
           clock != VKI_CLOCK_THREAD_CPUTIME_ID;
}

static ULong read_clock(Int clock) {
    struct vki_timespec time;
    VG_(clock_gettime)(&time, clock);
    return (ULong)time.tv_sec * NS_PER_SECOND + (ULong)time.tv_nsec;
}

static void account_instructions(void) {
    spare_ps += options.delays_io ? (executed - accounted_instructions) * options.step_ps : 0;
    accounted_instructions = executed;
    native_now += spare_ps / 1000;
    spare_ps %= 1000;
}

static void advance_clocks(void) {
    ULong before = real_now;
    real_now = read_clock(VKI_CLOCK_MONOTONIC) - clock_starts[VKI_CLOCK_MONOTONIC];
    if (threads_in[THREAD_ACTIVE] == 0)
        served_until = real_now;
    if (threads_in[THREAD_ACTIVE] == 0 || !options.delays_io)
        native_now += real_now - before;
    account_instructions();
}

static void set_phase(Waiter *waiter, ThreadPhase phase) {
    advance_clocks();
    threads_in[waiter->phase]--;
    threads_in[waiter->phase = phase]++;
}

void delay_init(void) {
    waiters = VG_(calloc)("waiters", VG_N_THREADS, sizeof *waiters);
    threads_in[THREAD_GONE] = VG_N_THREADS;
    for (Int clock = 0; clock < CLOCKS; clock++)
        clock_starts[clock] = read_clock(clock);
}

void delay_add_thread(ThreadId thread) {
    highest_thread = thread > highest_thread ? thread : highest_thread;
    waiters[thread].really_yielded = 0;
    set_phase(&waiters[thread], THREAD_ACTIVE);
}

void delay_remove_thread(ThreadId thread) {
    set_phase(&waiters[thread], THREAD_GONE);
}

/* A call that a signal restarts never reports its end. */
void delay_resume_thread(ThreadId thread) {
    if (waiters[thread].phase == THREAD_IN_SYSCALL)
        set_phase(&waiters[thread], THREAD_ACTIVE);
    next_turn_check = waiters[thread].phase == THREAD_HELD ? 0 : turn_ends;
}

static void cut_short(Waiter *waiter) {
    if (waiter->phase == THREAD_HELD && waiter->due > native_now)
        waiter->due = native_now;
}

void delay_interrupt_thread(ThreadId thread) {
    cut_short(&waiters[thread]);
}

static void complete(ThreadId thread) {
    Waiter *waiter = &waiters[thread];
    ULong duration = waiter->due > waiter->began ? waiter->due - waiter->began : 0;
    if (waiter->has_timed_out
            ? duration > 0
            : waiter->blocking.class != CALL_FUTEX_WAIT && duration >= SHORTEST_IO_NS) {
        become_traced(thread);
        send_unreported(thread);
        send(WIRE_BLOCKED, duration * 1000, 0, waiter->has_timed_out);
    }
    set_phase(waiter, THREAD_ACTIVE);
}

static Bool is_still_held(ThreadId thread) {
    if (threads_in[THREAD_ACTIVE] == 0)
        advance_clocks();
    account_instructions();
    if (options.delays_io && native_now < waiters[thread].due)
        return True;
    complete(thread);
    next_turn_check = turn_ends;
    return False;
}

/* Turns are short, so that a thread is let go soon after it is due. */
ULong delay_must_yield(void) {
    ThreadId thread = VG_(get_running_tid)();
    Waiter *waiter = &waiters[thread];
    if (waiter->phase == THREAD_HELD)
        return is_still_held(thread);
    next_turn_check = turn_ends = executed + TURN_INSTRUCTIONS;
    if (threads_in[THREAD_GONE] == VG_N_THREADS - 1)
        return False;
    advance_clocks();
    if (waiter->really_yielded > served_until)
        served_until = waiter->really_yielded;
    waiter->really_yielded = real_now;
    return True;
}

/* The kernel has forgotten a waiter that is held, so it is told here what would have woken it. */
static void wake_held_waiters(CallClass class, Addr futex) {
    for (ThreadId thread = 1; threads_in[THREAD_HELD] > 0 && thread <= highest_thread; thread++) {
        Waiter *waiter = &waiters[thread];
        if (waiter->phase != THREAD_HELD || waiter->blocking.class != class ||
            (class == CALL_FUTEX_WAIT && waiter->futex != futex))
            continue;
        if (class == CALL_FUTEX_WAIT && waiter->due > native_now) {
            set_result(thread, 0);
            waiter->has_timed_out = False;
        }
        cut_short(waiter);
    }
}

void delay_before_syscall(ThreadId thread, UInt number, const UWord *arguments) {
    Waiter *waiter = &waiters[thread];
    waiter->blocking = blocking_of(number, arguments);
    if (waiter->blocking.class != CALL_OTHER && waiter->blocking.class != CALL_FUTEX_WAIT)
        waiter->queued_before = read_queued_ns();
    set_phase(waiter, THREAD_IN_SYSCALL);
    waiter->futex = arguments[0];
    waiter->began = native_now;
    waiter->really_began = real_now;
    if (is_futex_wake(number, arguments))
        wake_held_waiters(CALL_FUTEX_WAIT, arguments[0]);
    if (may_wake_readers(number, arguments)) {
        really_wrote = real_now;
        wake_held_waiters(CALL_POLL, 0);
    }
}

static ULong time_of_timeout(const Waiter *waiter) {
    Blocking blocking = waiter->blocking;
    if (blocking.timeout_clock < 0)
        return waiter->began + blocking.timeout;
    if (!is_wall_clock(blocking.timeout_clock))
        return native_now;
    ULong start = clock_starts[blocking.timeout_clock];
    return blocking.timeout > start ? blocking.timeout - start : 0;
}

/* Waiting for a CPU is no part of the call. */
static ULong time_in_call(const Waiter *waiter) {
    ULong took = served_until > waiter->really_began ? served_until - waiter->really_began : 0;
    if (took < SHORTEST_IO_NS)
        return took;
    Long most =
        (Long)(real_now - waiter->really_began) - (Long)(read_queued_ns() - waiter->queued_before);
    return most <= 0 ? 0 : (ULong)most < took ? (ULong)most : took;
}

/* What the program's own write has ended was as slow as the program, and needs no delay. */
static ULong time_of_completion(const Waiter *waiter, ULong served_before) {
    ULong took = time_in_call(waiter);
    Bool is_own_doing = really_wrote > waiter->really_began && really_wrote >= served_before;
    if (took < SHORTEST_IO_NS)
        return waiter->began;
    return is_own_doing ? native_now : waiter->began + took;
}

static void show_native_time(ThreadId thread, UInt number, const UWord *arguments) {
    Long clock = number == __NR_clock_gettime ? (Int)arguments[0] : VKI_CLOCK_REALTIME;
    if (!is_wall_clock(clock))
        return;
    ULong now = clock_starts[clock] + native_now;
    ULong *shown = (ULong *)arguments[number == __NR_clock_gettime];
    if (shown)
        shown[0] = now / NS_PER_SECOND;
    if (shown && number != __NR_time)
        shown[1] = now % NS_PER_SECOND / (number == __NR_gettimeofday ? 1000 : 1);
    if (number == __NR_time)
        set_result(thread, now / NS_PER_SECOND);
}

void delay_after_syscall(ThreadId thread, UInt number, const UWord *arguments, SysRes result) {
    Waiter *waiter = &waiters[thread];
    if (waiter->phase != THREAD_IN_SYSCALL)
        return;
    ULong served_before = served_until < real_now ? served_until : waiter->really_began;
    set_phase(waiter, waiter->blocking.class == CALL_OTHER ? THREAD_ACTIVE : THREAD_HELD);
    report_blind_spots(thread, number, waiter->blocking, result);
    Bool reads_clock =
        number == __NR_clock_gettime || number == __NR_gettimeofday || number == __NR_time;
    if (reads_clock && options.delays_io && !sr_isError(result))
        show_native_time(thread, number, arguments);
    if (waiter->phase != THREAD_HELD)
        return;
    waiter->has_timed_out = has_timed_out(waiter->blocking, result);
    waiter->due = waiter->has_timed_out ? time_of_timeout(waiter)
                  : waiter->blocking.class == CALL_FUTEX_WAIT
                      ? native_now
                      : time_of_completion(waiter, served_before);
    is_still_held(thread);
}
