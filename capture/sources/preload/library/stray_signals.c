#include "capture/sources/preload/library/stray_signals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "capture/sources/preload/library/descriptors.h"
#include "capture/sources/preload/library/real.h"
#include "capture/sources/preload/library/ticks.h"

/* A thread of lower priority may never get the CPU. */
enum { MOST_YIELDS = 2000, STATUS_BYTES = 8192 };

static uint64_t bit_of(int number) {
    return UINT64_C(1) << (number - 1);
}

static uint64_t signals_in(const char *status, const char *key) {
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

/* Those of the signals that the first thread has been woken for, and has yet to take. */
static uint64_t due_to_first_thread(uint64_t signals) {
    char status[STATUS_BYTES] = {0};
    if (!signals || !descriptor_borrow())
        return 0;
    long file = RAW_CALL(openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        RAW_CALL(read, file, status, sizeof status - 1);
        RAW_CALL(close, file);
    }
    descriptor_return();
    return strstr(status, "\nState:\tR")
               ? signals & signals_in(status, "\nShdPnd:") & ~signals_in(status, "\nSigBlk:")
               : 0;
}

/* That loses the signal's details, so it is not done if the handler asks for them. */
static void hand_over(int number) {
    struct sigaction action;
    siginfo_t details;
    uint64_t set = bit_of(number);
    if (REAL(sigaction)(number, NULL, &action) == 0 && !(action.sa_flags & SA_SIGINFO) &&
        RAW_CALL(rt_sigtimedwait, &set, &details, &(struct timespec){0}, sizeof set) == number)
        RAW_CALL(tgkill, process.id, details.si_code == SI_TKILL ? this_thread.id : process.id,
                 number);
}

/* The signals of CPU time are meant for the thread that is running, and SIGCHLD for the one that
 * forked. */
void leave_signals_to_first_thread(const sigset_t *mask) {
    uint64_t signals = 0;
    if (this_thread.id == process.id)
        return;
    RAW_CALL(rt_sigpending, &signals, sizeof signals);
    signals &= ~(mask->__val[0] | bit_of(TICK_SIGNAL) | bit_of(SIGPROF) | bit_of(SIGVTALRM) |
                 bit_of(SIGCHLD));
    for (int i = 0; i < MOST_YIELDS && (signals = due_to_first_thread(signals)); i++) {
        hand_over(1 + __builtin_ctzll(signals));
        RAW_CALL(sched_yield, 0);
    }
}
