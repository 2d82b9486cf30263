#include "capture/sources/supervisor/reports.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include "capture/sources/supervisor/calls.h"
#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/signals.h"
#include "capture/sources/supervisor/threads.h"

/* With no memory to follow it, it can only be let go of. */
static Tracee *find_or_add(Supervisor *supervisor, pid_t id) {
    Tracee *thread = thread_find(supervisor, id);
    if (thread || (thread = thread_add(supervisor, id)))
        return thread;
    if (supervisor->history)
        supervisor->history->has_failed = true;
    let_go_of(supervisor, NULL, NULL);
    ptrace(PTRACE_DETACH, id, 0, 0);
    return NULL;
}

/* Its first stop may be reported before its parent's, or after. */
static void take_child(Supervisor *supervisor, Tracee *parent, pid_t id) {
    bool has_stopped = thread_find(supervisor, id);
    Tracee *child = has_stopped || thread_exists(id) ? find_or_add(supervisor, id) : NULL;
    if (!child)
        return;
    if (child->process != parent->process)
        process_begin_image(supervisor, child->process, parent->process);
    child->cpus = parent->cpus;
    if (!has_stopped || child->state == THREAD_NEW)
        child->state = has_stopped ? THREAD_READY : THREAD_AWAY;
    events_spawn(supervisor, parent, child);
}

/* A parent that is killed never reports its last child. */
static void take_death(Supervisor *supervisor, Tracee *thread) {
    events_end_thread(supervisor, thread);
    thread->state = THREAD_DEAD;
    FOR_EACH_TRACED(orphan, supervisor)
    if (orphan->state == THREAD_NEW && thread->call.is_active)
        orphan->state = THREAD_READY;
}

/* Whichever thread makes an exec becomes the leader, and the old leader goes without a report. */
static Tracee *take_exec(Supervisor *supervisor, Tracee *leader, pid_t former_id) {
    Tracee *thread = thread_find(supervisor, former_id);
    if (thread && thread != leader) {
        take_death(supervisor, leader);
        thread_change_id(thread, leader->id);
    }
    process_begin_image(supervisor, leader->process, NULL);
    return thread ? thread : leader;
}

static void take_stop(Supervisor *supervisor, Tracee *thread, int status) {
    int event = status >> 16;
    unsigned long other = 0;
    if (event != 0 && event != PTRACE_EVENT_STOP)
        ptrace(PTRACE_GETEVENTMSG, thread->id, 0, &other);
    if (event == PTRACE_EVENT_EXEC)
        thread = take_exec(supervisor, thread, (pid_t)other);
    thread->stop = event == PTRACE_EVENT_STOP && thread->is_interrupted ? AT_TICK : AT_OTHER;
    thread->is_interrupted = false;
    thread->is_in_job_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    thread->waits_for_vfork = event == PTRACE_EVENT_VFORK;
    if (thread->state != THREAD_NEW)
        thread->state = thread->state == THREAD_AWAY ? THREAD_WOKEN : THREAD_READY;
    if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK)
        take_child(supervisor, thread, (pid_t)other);
    else if (WSTOPSIG(status) == (SIGTRAP | 0x80))
        calls_take_stop(supervisor, thread);
    else if (event == 0)
        signals_take_stop(supervisor, thread, WSTOPSIG(status));
}

static void take_report(Supervisor *supervisor, pid_t id, int status) {
    Tracee *thread = WIFSTOPPED(status) ? find_or_add(supervisor, id) : thread_find(supervisor, id);
    if (thread && WIFSTOPPED(status))
        take_stop(supervisor, thread, status);
    else if (thread)
        take_death(supervisor, thread);
    if (id == supervisor->child.id && !WIFSTOPPED(status) && !supervisor->child.has_ended)
        child_note_end(&supervisor->child, status);
}

/* The time that a thread takes to end can only be read before it is reaped. */
static pid_t next_to_report(Supervisor *supervisor) {
    Tracee *runner = supervisor->runner;
    siginfo_t report = {0};
    if (!runner || !runner->call.is_active || runner->call.traits->role != CALL_EXIT)
        return -1;
    waitid(P_ALL, 0, &report, WEXITED | WNOHANG | WNOWAIT | __WALL);
    Tracee *thread = thread_find(supervisor, report.si_pid);
    if (thread && thread->process == runner->process)
        supervisor->exit_ns = later_of(supervisor->exit_ns, thread_take_cpu_ns(thread));
    return report.si_pid;
}

bool reports_collect(Supervisor *supervisor) {
    bool has_any = false;
    int status;
    for (pid_t id; (id = next_to_report(supervisor)) != 0 &&
                   (id = waitpid(id, &status, WNOHANG | __WALL)) > 0;
         has_any = true)
        take_report(supervisor, id, status);
    return has_any;
}

bool reports_await(Supervisor *supervisor, uint64_t patience_ns) {
    child_await_signal(&supervisor->child, (double)patience_ns);
    return reports_collect(supervisor);
}

/* A call that has been changed must end first. */
void thread_resume(Supervisor *supervisor, Tracee *thread) {
    bool is_changed =
        thread->call.is_active && (thread->call.changed_argument || thread->call.is_masked ||
                                   thread->call.is_put_off || thread->call.is_answered);
    long signal = thread->signal;
    thread->signal = 0;
    thread->state = THREAD_AWAY;
    if (!thread->process->is_leaving || is_changed) {
        ptrace(thread->is_in_job_stop ? PTRACE_LISTEN : PTRACE_SYSCALL, thread->id, 0, signal);
        if (thread->process->is_leaving)
            thread_interrupt(thread);
        return;
    }
    sched_setaffinity(thread->id, sizeof supervisor->real_cpus, &supervisor->real_cpus);
    if (ptrace(PTRACE_DETACH, thread->id, 0, signal) == 0)
        take_death(supervisor, thread);
}
