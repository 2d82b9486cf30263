/* Linux offers a signal for the whole process to its first thread, which may be asleep until one
 * comes. But any thread that goes on from a stop takes it, so here it often goes astray. */
#include "capture/sources/supervisor/signals.h"

#include <sys/ptrace.h>
#include <unistd.h>

#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/threads.h"

/* Faults, SIGPIPE, and whatever has a negative code may be meant for one thread. */
static bool is_for_process(const siginfo_t *details) {
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGALRM,
                                  SIGUSR1, SIGUSR2, SIGCHLD, SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] == details->si_signo)
            return details->si_code >= 0;
    return false;
}

/* A call that has yet to run might block the signal, or end the thread. */
static bool would_take(const Thread *first, int number) {
    bool is_before_call = first->call.is_active && (first->state != THREAD_AWAY ||
                                                    first->call.traits->role == CALL_EXIT);
    uint64_t refused = thread_blocked_signals(first) | thread_ignored_signals(first);
    return !is_before_call && !first->passed_signal.si_signo && !(refused >> (number - 1) & 1);
}

static bool pass_to_first_thread(Supervisor *supervisor, const Thread *thread,
                                 const siginfo_t *details) {
    Thread *first = thread_find(supervisor, thread->process->id);
    if (!first || first == thread || thread->process->is_leaving || !is_for_process(details) ||
        !would_take(first, details->si_signo) ||
        tgkill(first->id, first->id, details->si_signo) != 0)
        return false;
    first->passed_signal = *details;
    return true;
}

/* A second alarm shows that the first was not the end. */
static void note_alarm(Supervisor *supervisor, Thread *thread) {
    events_add(supervisor, thread,
               (Event){.detail = !thread->process->has_had_alarm, .type = EVENT_ALARM});
    thread->process->has_had_alarm = true;
}

void signals_take_stop(Supervisor *supervisor, Thread *thread, int number) {
    siginfo_t details = {0};
    if (number == thread->passed_signal.si_signo) {
        ptrace(PTRACE_SETSIGINFO, thread->id, 0, &thread->passed_signal);
        thread->passed_signal.si_signo = 0;
    } else if (ptrace(PTRACE_GETSIGINFO, thread->id, 0, &details) == 0 &&
               pass_to_first_thread(supervisor, thread, &details)) {
        return;
    }
    if (number == SIGALRM)
        note_alarm(supervisor, thread);
    thread->signal = number;
}
