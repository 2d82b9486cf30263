/* Linux offers a signal for the whole process to its first thread, which may be asleep until one
 * comes. But any thread that goes on from a stop takes it, so here it often goes astray. */
#include "capture/sources/supervisor/signals.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/threads.h"

/* Faults, SIGPIPE, and whatever has a negative code may be meant for one thread. SIGCHLD is offered
 * to the one that forked. */
static bool is_for_first_thread(const siginfo_t *details) {
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] == details->si_signo)
            return details->si_code >= 0;
    return false;
}

/* It must come to a stop for the signal before it can block it, wait for it, or end. */
static bool is_about_to_look(const Tracee *first) {
    const Call *call = &first->call;
    if (first->state != THREAD_AWAY)
        return !call->is_active;
    long number = call->asked.number;
    return call->is_active && call->traits->role != CALL_EXIT && call->traits->role != CALL_EXEC &&
           number != SYS_rt_sigprocmask && number != SYS_rt_sigreturn &&
           number != SYS_rt_sigtimedwait;
}

static bool would_take(const Tracee *first, int number) {
    uint64_t refused = thread_blocked_signals(first) | thread_ignored_signals(first);
    return is_about_to_look(first) && !first->passed_signal.si_signo &&
           !(refused >> (number - 1) & 1);
}

static bool pass_to_first_thread(Supervisor *supervisor, const Tracee *thread,
                                 const siginfo_t *details) {
    Tracee *first = thread_find(supervisor, thread->process->id);
    if (!first || first == thread || thread->process->is_leaving || !is_for_first_thread(details) ||
        !would_take(first, details->si_signo) ||
        tgkill(first->id, first->id, details->si_signo) != 0)
        return false;
    first->passed_signal = *details;
    return true;
}

/* It is only seen as it rings. A second one shows that more may follow, and none is the end. */
static void note_alarm(Supervisor *supervisor, Tracee *thread) {
    uint32_t ms = thread->process->has_had_alarm ? UINT32_MAX : 1;
    events_add(supervisor, thread, (Event){.detail = ms, .type = EVENT_ALARM});
    thread->process->has_had_alarm = true;
}

void signals_take_stop(Supervisor *supervisor, Tracee *thread, int number) {
    siginfo_t details = {0};
    ptrace(PTRACE_GETSIGINFO, thread->id, 0, &details);
    if (pass_to_first_thread(supervisor, thread, &details))
        return;
    if (number == thread->passed_signal.si_signo) {
        if (details.si_code == SI_TKILL && details.si_pid == getpid())
            ptrace(PTRACE_SETSIGINFO, thread->id, 0, &thread->passed_signal);
        thread->passed_signal.si_signo = 0;
    }
    if (number == SIGALRM)
        note_alarm(supervisor, thread);
    thread->signal = number;
}
