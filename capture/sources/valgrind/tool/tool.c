/* The tool's options, and its life from start to end. */
#include "capture/sources/valgrind/tool/tracer.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>

TracerOptions options;
TracedThread running;
ULong executed;

static TracedThread *threads; /* the running one's entry is out of date */
static ThreadId running_id;
static UInt thread_count;

void become_running(ThreadId thread) {
    if (thread == running_id)
        return;
    threads[running_id] = running;
    running = threads[running_id = thread];
    send(WIRE_THREAD, running.number, 0, 0);
}

static void on_start_running(ThreadId thread, ULong blocks) {
    (void)blocks;
    become_running(thread);
    delay_resume_thread(thread);
}

static void on_create(ThreadId parent, ThreadId child) {
    if (parent != VG_INVALID_THREADID) {
        become_running(parent);
        send_unreported(parent);
        send(WIRE_SPAWN, thread_count + 1, 0, 0);
    }
    threads[child] = (TracedThread){.number = ++thread_count};
    delay_add_thread(child);
}

static void on_exit(ThreadId thread) {
    become_running(thread);
    send_unreported(thread);
    send(WIRE_EXIT, get_register(thread, REGISTER(FS_CONST)), 0, 0);
    delay_remove_thread(thread);
    running_id = VG_INVALID_THREADID;
}

static void on_signal(ThreadId thread, Int number, Bool has_own_stack) {
    (void)number, (void)has_own_stack;
    delay_interrupt_thread(thread);
}

static void before_syscall(ThreadId thread, UInt number, UWord *arguments, UInt count) {
    (void)count;
    become_running(thread);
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

static Bool watch(const HChar *name, Bool takes_lock, Bool is_glibcs) {
    if (!name || options.routine_count == MOST_WATCHED_ROUTINES)
        return False;
    options.routines[options.routine_count++] = (WatchedRoutine){name, takes_lock, is_glibcs};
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
    return value || watch(value_of(argument, "--own-lock="), True, False) ||
           watch(value_of(argument, "--glibc-lock="), True, True) ||
           watch(value_of(argument, "--glibc-call="), False, True);
}

/* smpsim is the only user. */
static void print_no_usage(void) {}

static void start(void) {
    /* Every branch must end a block, and so be seen. */
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    threads = VG_(calloc)("threads", VG_N_THREADS, sizeof *threads);
    if (VG_(getppid)() != options.parent || !sender_open())
        options.delays_io = False;
    send(WIRE_PROGRAM, 0, 0, 0);
    delay_init();
}

static void finish(Int status) {
    (void)status;
    sender_flush();
}

static void introduce(void) {
    VG_(details_name)("smpsim-tracer");
    VG_(details_description)("the instruction tracer of smpsim record");
    VG_(details_copyright_author)("Part of smpsim; with valgrind's core, under the GNU GPL.");
    VG_(details_bug_reports_to)("smpsim's maintainers");
    VG_(details_avg_translation_sizeB)(400);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(read_option, print_no_usage, print_no_usage);
    VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
    VG_(track_start_client_code)(on_start_running);
    VG_(track_pre_thread_ll_create)(on_create);
    VG_(track_pre_thread_ll_exit)(on_exit);
    VG_(track_pre_deliver_signal)(on_signal);
    VG_(atfork)(NULL, after_fork_in_parent, after_fork_in_child);
}

VG_DETERMINE_INTERFACE_VERSION(introduce)
