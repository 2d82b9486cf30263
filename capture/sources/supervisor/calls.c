#include "capture/sources/supervisor/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "capture/launch/executable.h"
#include "capture/sources/supervisor/clock.h"
#include "capture/sources/supervisor/connections.h"
#include "capture/sources/supervisor/implant.h"
#include "capture/sources/supervisor/pretend.h"
#include "capture/sources/supervisor/threads.h"
#include "capture/sources/supervisor/timeouts.h"

/* The kernel's own results for a call that a signal has cut short. Only a tracer sees them. */
enum { RESTART_FIRST = -516, RESTART_UNLESS_HANDLED = -514, RESTART_ALWAYS, RESTART_LAST };

const char *tracing_obstacle(const char *path) {
    Executable executable = executable_at(path);
    if (executable.is_setuid || executable.has_capabilities)
        return "is setuid or setgid, or has file capabilities, and would lose those rights under a "
               "tracer; run a copy without them, as the user that it needs";
    if (executable.linkage == LINKED_FOR_OTHER_CPU)
        return "is a 32-bit program, or one for another processor; build it for this one";
    return is_built_with_sanitizer(path) ? "is built with a sanitizer, which may trace the program "
                                           "itself; record a plain build of it"
                                         : NULL;
}

void let_go_of(Supervisor *supervisor, Process *process, const char *reason) {
    clock_let_go(supervisor);
    if (reason && supervisor->is_in_step && !supervisor->unwatched)
        supervisor->unwatched = arena_format(&supervisor->history->arena, "%s", reason);
    FOR_EACH_TRACED(thread, supervisor) {
        if (process && thread->process != process)
            continue;
        thread->process->is_leaving = true;
        if (thread->state == THREAD_AWAY)
            thread_interrupt(thread);
    }
}

static void check_exec(Supervisor *supervisor, Tracee *thread) {
    const Call *call = &thread->call;
    int folder = call->traits->argument == 0 ? AT_FDCWD : (int)call->asked.arguments[0];
    char name[PATH_MAX / 2];
    char path[PATH_MAX];
    thread_read_text(thread, call->asked.arguments[call->traits->argument], name, sizeof name);
    if (*name == '/' || folder == AT_FDCWD)
        snprintf(path, sizeof path, "/proc/%d/%s/%s", thread->id, *name == '/' ? "root" : "cwd",
                 name);
    else
        snprintf(path, sizeof path, "/proc/%d/fd/%d%s%s", thread->id, folder, *name ? "/" : "",
                 name);
    const char *obstacle = tracing_obstacle(path);
    if (!obstacle)
        return;
    snprintf(path, sizeof path, "%s %s", name, obstacle);
    let_go_of(supervisor, thread->process, path);
}

/* A traced thread is woken even by the signals that it ignores, and its transfer would end short.
 */
static void mask_ignored_signals(Tracee *thread) {
    Call *call = &thread->call;
    if (ptrace(PTRACE_GETSIGMASK, thread->id, sizeof call->own_mask, &call->own_mask) != 0)
        return;
    uint64_t mask = call->own_mask | thread_ignored_signals(thread);
    call->is_masked =
        mask != call->own_mask && ptrace(PTRACE_SETSIGMASK, thread->id, sizeof mask, &mask) == 0;
}

/* A signal that is no longer ignored must reach the threads that have it masked. */
static void note_new_handler(const Supervisor *supervisor, const Tracee *thread) {
    uint64_t ignored = thread->process->ignored_signals;
    thread->process->knows_ignored_signals = false;
    FOR_EACH_TRACED(other, supervisor)
    if (other->process == thread->process && other->call.is_masked && other->state == THREAD_AWAY &&
        (ignored & ~thread_ignored_signals(thread)))
        thread_interrupt(other);
}

static bool is_transfer(CallRole role) {
    return role == CALL_RECEIVE || role == CALL_SEND || role == CALL_TRANSFER ||
           role == CALL_ACCEPT || role == CALL_CONNECT;
}

static void begin_call(Supervisor *supervisor, Tracee *thread) {
    Call *call = &thread->call;
    CallRole role = call->traits->role;
    uint64_t argument;
    if (timeout_begin(supervisor, thread, &argument) ||
        (role == CALL_ON_PATH && pretend_path(supervisor, thread, &argument))) {
        call->changed_argument = call->traits->argument + 1;
        traced_set_argument(thread->id, call->traits->argument, argument);
    }
    call->is_answered = pretend_call(supervisor, thread, &call->result) ||
                        (role == CALL_YIELD && supervisor->is_in_step);
    if (call->is_answered)
        traced_skip_call(thread->id);
    else if (is_transfer(role))
        mask_ignored_signals(thread);
    else if (role == CALL_TIMER && call_makes_timer_with_deadlines(&call->asked))
        clock_make_true(supervisor);
    else if (role == CALL_TIMER)
        clock_keep_pace(supervisor);
    else if (role == CALL_EXEC)
        check_exec(supervisor, thread);
    else if (role == CALL_TRACE)
        let_go_of(supervisor, NULL, "the program traces its own processes; run it without that");
}

/* The kernel's own routine may make this call too, and must get the real time. */
static void correct_clock_reading(Supervisor *supervisor, Tracee *thread) {
    const Call *call = &thread->call;
    clockid_t clock = (clockid_t)call->asked.arguments[0];
    if (!clock_is_behind(supervisor) ||
        (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE) ||
        call->pc - thread->process->vdso < supervisor->implant->vdso_bytes)
        return;
    uint64_t told = clock_told(supervisor, thread);
    thread_write(thread, call->asked.arguments[1], (uint64_t[]){told / SECOND, told % SECOND},
                 sizeof(struct timespec));
}

static void note_success(Supervisor *supervisor, Tracee *thread) {
    const uint64_t *arguments = thread->call.asked.arguments;
    CallRole role = thread->call.traits->role;
    if (role == CALL_SIGACTION && arguments[1])
        note_new_handler(supervisor, thread);
    else if (role == CALL_MAP)
        thread->process->has_new_mappings |=
            (arguments[2] & PROT_EXEC) || (arguments[3] & MAP_TYPE) != MAP_PRIVATE;
    else if (role == CALL_READ_CLOCK)
        correct_clock_reading(supervisor, thread);
    else if (role == CALL_EXEC && !implant_insert(supervisor, thread))
        clock_make_true(supervisor);
}

/* It is made again unless a handler runs, so that only the program's own signals show. */
static bool resume_if_interrupted(Tracee *thread) {
    const Call *call = &thread->call;
    long result = call->result;
    bool has_ended_early =
        result == -EINTR && (call->traits->role == CALL_POLL || is_transfer(call->traits->role));
    bool would_restart = result >= RESTART_FIRST && result <= RESTART_LAST;
    if (has_ended_early || (would_restart && thread->timeout.is_set && result != RESTART_ALWAYS))
        traced_set_result(thread->id, RESTART_UNLESS_HANDLED);
    return has_ended_early || would_restart;
}

static void put_back(Tracee *thread) {
    Call *call = &thread->call;
    if (call->changed_argument)
        traced_set_argument(thread->id, call->changed_argument - 1,
                            call->asked.arguments[call->changed_argument - 1]);
    if (call->is_masked)
        ptrace(PTRACE_SETSIGMASK, thread->id, sizeof call->own_mask, &call->own_mask);
    call->is_masked = call->is_active = thread->waits_for_vfork = false;
}

void calls_note_late_tick(Tracee *thread) {
    if (!is_transfer(thread->call.traits->role))
        return;
    thread->call.is_put_off = true;
    traced_skip_call(thread->id);
}

static void end_call(Supervisor *supervisor, Tracee *thread) {
    Call *call = &thread->call;
    put_back(thread);
    if (call->is_put_off) {
        call->result = -EAGAIN;
        traced_repeat_call(thread->id, call->asked.number, call->pc);
    }
    if (call->is_answered)
        traced_set_result(thread->id, call->result);
    timeout_end(supervisor, thread, resume_if_interrupted(thread));
    if (call->result >= 0)
        note_success(supervisor, thread);
}

/* A process that has made itself unreadable keeps timeouts that cannot be mended. */
static void check_readable(Supervisor *supervisor, Tracee *thread) {
    if (clock_is_behind(supervisor) && thread->call.traits->form > IN_MILLISECONDS &&
        !thread->timeout.is_set && thread->call.asked.arguments[thread->call.traits->argument] &&
        !thread_read(thread, thread->process->implant, &(char){0}, 1))
        clock_make_true(supervisor);
}

void calls_take_stop(Supervisor *supervisor, Tracee *thread) {
    static const CallTraits foreign = {.role = CALL_OTHER};
    struct __ptrace_syscall_info stop = {0};
    Call *call = &thread->call;
    ptrace(PTRACE_GET_SYSCALL_INFO, thread->id, sizeof stop, &stop);
    if (stop.op == PTRACE_SYSCALL_INFO_EXIT && call->is_active) {
        thread->stop = AT_EXIT;
        call->result = call->is_answered ? call->result : stop.exit.rval;
        call->stack_pointer = stop.stack_pointer;
        end_call(supervisor, thread);
        connections_note_call(supervisor, thread);
    } else if (stop.op == PTRACE_SYSCALL_INFO_ENTRY && !thread->process->is_leaving) {
        thread->stop = AT_ENTRY;
        thread->timeout.is_repeated &=
            stop.instruction_pointer == call->pc && stop.stack_pointer == call->stack_pointer;
        *call = (Call){{.number = (long)stop.entry.nr},
                       .pc = stop.instruction_pointer,
                       stop.stack_pointer,
                       .is_active = true};
        for (size_t i = 0; i < CALL_ARGUMENTS; i++)
            call->asked.arguments[i] = stop.entry.args[i];
        call->traits = stop.arch == TRACED_ARCHITECTURE ? call_traits(&call->asked) : &foreign;
        begin_call(supervisor, thread);
        check_readable(supervisor, thread);
    }
}
