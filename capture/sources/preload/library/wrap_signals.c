/* Signals that the program sends to itself, the calls that wait for one, and its handlers. */
#include <signal.h>
#include <sys/signalfd.h>

#include "capture/sources/preload/library/calls.h"
#include "capture/sources/preload/library/objects.h"
#include "capture/sources/preload/library/threads.h"

static uint32_t signals_of(pid_t id) {
    return object_with_key(table_key(KEY_SIGNALS, 0, (uint64_t)id), OBJECT_SIGNALS);
}

static uint64_t key_of_signal_file(pid_t id) {
    return table_key(KEY_SIGNAL_FILE, 0, (uint64_t)id);
}

static void log_signal(pid_t target, int number) {
    if (!is_logged() || target <= 0 || number == 0)
        return;
    recorder_emit(EVENT_SIGNAL, signals_of(target), recorder_serial(), 0);
    uint32_t channel = table_get(key_of_signal_file(target));
    if (channel)
        recorder_emit(EVENT_SEND, channel, recorder_serial(), 0);
}

/* A process that reads its signals from a file waits for their senders as for a pipe's writers. */
EXPORTED int signalfd(int old_file, const sigset_t *set, int flags) {
    int file = REAL(signalfd)(old_file, set, flags);
    if (file < 0 || known_state() != STATE_RECORD)
        return file;
    Busy busy = own_work_begin();
    table_put(process_key(KEY_EVENT_FILE, (uint64_t)file),
              object_with_key(key_of_signal_file(process.id), OBJECT_CHANNEL));
    own_work_end(busy);
    return file;
}

EXPORTED int kill(pid_t target, int number) {
    log_signal(target, number);
    return REAL(kill)(target, number);
}

EXPORTED int sigqueue(pid_t target, int number, const union sigval value) {
    log_signal(target, number);
    return REAL(sigqueue)(target, number, value);
}

EXPORTED int pthread_kill(pthread_t thread, int number) {
    log_signal(process.id, number);
    return REAL(pthread_kill)(thread, number);
}

#ifdef __x86_64__
/* Programs built before glibc 2.34 expect ESRCH for a thread that has ended. See versions.map. */
__asm__(".symver old_pthread_kill, pthread_kill@GLIBC_2.2.5, remove");

EXPORTED int old_pthread_kill(pthread_t thread, int number) {
    return thread_id_of(thread) ? pthread_kill(thread, number) : ESRCH;
}
#endif

static int end_wait(int result, bool has_timed_out) {
    if (!is_logged())
        return result;
    this_thread.lane->call_flags = has_timed_out ? FLAG_ON_TIMER : 0;
    if (has_timed_out)
        end_call(EVENT_WORK, 0, 0, 0);
    else
        end_call(EVENT_WAIT_END, signals_of(process.id), recorder_serial(), 0);
    return result;
}

EXPORTED int pause(void) {
    begin_call(EVENT_CALL, 0, 0);
    return end_wait(REAL(pause)(), false);
}

EXPORTED int sigsuspend(const sigset_t *mask) {
    begin_call(EVENT_CALL, 0, 0);
    return end_wait(REAL(sigsuspend)(mask), false);
}

EXPORTED int sigwait(const sigset_t *set, int *number) {
    begin_call(EVENT_CALL, 0, 0);
    return end_wait(REAL(sigwait)(set, number), false);
}

EXPORTED int sigwaitinfo(const sigset_t *set, siginfo_t *details) {
    begin_call(EVENT_CALL, 0, 0);
    return end_wait(REAL(sigwaitinfo)(set, details), false);
}

EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *details, const struct timespec *limit) {
    begin_call(EVENT_CALL, 0, 0);
    int number = REAL(sigtimedwait)(set, details, limit);
    return end_wait(number, number < 0 && errno == EAGAIN);
}

EXPORTED int sigaltstack(const stack_t *restrict wanted, stack_t *restrict old) {
    return ticks_change_signal_stack(wanted, old);
}

/* A tick must not come on top of a handler that has a small stack of its own. */
EXPORTED int sigaction(int number, const struct sigaction *restrict wanted,
                       struct sigaction *restrict old) {
    const unsigned long tick = 1UL << (TICK_SIGNAL - 1);
    if (!shared || !shared->is_sampled)
        return REAL(sigaction)(number, wanted, old);
    struct sigaction shielded = wanted ? *wanted : (struct sigaction){.sa_flags = 0};
    shielded.sa_mask.__val[0] |= shielded.sa_flags & SA_ONSTACK ? tick : 0;
    int result = REAL(sigaction)(number, wanted ? &shielded : NULL, old);
    if (result == 0 && old)
        old->sa_mask.__val[0] &= ~tick;
    return result;
}
