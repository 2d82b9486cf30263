/* This mode's options, and the lives of its threads. */
#include "capture/sources/valgrind/tool/branches/tracer.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>

TracerOptions options;
TracedThread traced;
ULong executed;

static TracedThread *threads; /* the running one's entry is out of date */
static ThreadId running_id;
static UInt thread_count;

void become_traced(ThreadId thread) {
    if (thread == running_id)
        return;
    threads[running_id] = traced;
    traced = threads[running_id = thread];
    send(WIRE_THREAD, traced.number, 0, 0);
}

static void on_start_running(ThreadId thread, ULong blocks) {
    (void)blocks;
    become_traced(thread);
    delay_resume_thread(thread);
}

static void on_create(ThreadId parent, ThreadId child) {
    if (parent != VG_INVALID_THREADID) {
        become_traced(parent);
        send_unreported(parent);
        send(WIRE_SPAWN, thread_count + 1, 0, 0);
    }
    threads[child] = (TracedThread){.number = ++thread_count};
    delay_add_thread(child);
}

static void on_exit(ThreadId thread) {
    become_traced(thread);
    send_unreported(thread);
    send(WIRE_EXIT, register_of(thread, REGISTER(FS_CONST)), 0, 0);
    delay_remove_thread(thread);
    running_id = VG_INVALID_THREADID;
}

static void on_signal(ThreadId thread, Int number, Bool has_own_stack) {
    (void)number, (void)has_own_stack;
    delay_interrupt_thread(thread);
}

static void before_syscall(ThreadId thread, UInt number, UWord *arguments, UInt count) {
    (void)count;
    become_traced(thread);
    if (number == __NR_execve || number == __NR_execveat) {
        send_unreported(thread);
        sender_flush();
    }
    delay_before_syscall(thread, number, arguments);
}

static void after_syscall(ThreadId thread, UInt number, UWord *arguments, UInt count,
                          SysRes result) {
    (void)count;
    delay_after_syscall(thread, number, arguments, result);
    pretend_after_syscall(thread, number, arguments, result);
}

static void after_fork_in_parent(ThreadId thread) {
    (void)thread;
    send(WIRE_FORK, 0, 0, 0);
}

/* The child keeps its parent's instrumented code, but no one hears of it. */
static void after_fork_in_child(ThreadId thread) {
    (void)thread;
    sender_close();
    options.delays_io = False;
}

static const HChar *value_of(const HChar *argument, const HChar *option) {
    SizeT length = VG_(strlen)(option);
    return VG_(strncmp)(argument, option, length) == 0 ? argument + length : NULL;
}

/* The text is EFFECT,TYPE,NAME, with numbers for the first two. */
static Bool watch(const HChar *text) {
    if (!text || options.routine_count == MOST_WATCHED_ROUTINES)
        return False;
    HChar *comma;
    CallEffect effect = (CallEffect)VG_(strtoll10)(text, &comma);
    ObjectType type = (ObjectType)VG_(strtoll10)(comma + 1, &comma);
    options.routines[options.routine_count++] = (WatchedRoutine){comma + 1, effect, type};
    return True;
}

static Bool read_option(const HChar *argument) {
    const HChar *value;
    if ((value = value_of(argument, "--pipe=")))
        options.pipe = value;
    else if ((value = value_of(argument, "--parent=")))
        options.parent = (Int)VG_(strtoll10)(value, NULL);
    else if ((value = value_of(argument, "--as-cpus=")))
        options.told_cpus = (UInt)VG_(strtoll10)(value, NULL);
    else if ((value = value_of(argument, "--step-ps=")))
        options.step_ps = VG_(strtoull10)(value, NULL);
    else if ((value = value_of(argument, "--io-delay=")))
        options.delays_io = VG_(strcmp)(value, "yes") == 0;
    return value || watch(value_of(argument, "--watch="));
}

static void start(void) {
    VG_(clo_vex_control).iropt_unroll_thresh = 0; /* every branch must end a block */
    VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
    VG_(track_start_client_code)(on_start_running);
    VG_(track_pre_thread_ll_create)(on_create);
    VG_(track_pre_thread_ll_exit)(on_exit);
    VG_(track_pre_deliver_signal)(on_signal);
    VG_(atfork)(NULL, after_fork_in_parent, after_fork_in_child);
    threads = VG_(calloc)("threads", VG_N_THREADS, sizeof *threads);
    if (VG_(getppid)() != options.parent || !sender_open())
        options.delays_io = False;
    send(WIRE_PROGRAM, 0, 0, 0);
    delay_init();
}

const Mode BRANCHES_MODE = {read_option, start, instrument_branches, sender_flush};
