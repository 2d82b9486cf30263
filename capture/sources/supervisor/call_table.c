#include "capture/sources/supervisor/call_table.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "base/compiler.h"

/* These are newer than some systems' headers, and have one number on every processor. */
enum { EPOLL_PWAIT2 = 441, FUTEX_WAITV = 449, FUTEX_WAKE2 = 454, FUTEX_WAIT2, FUTEX_REQUEUE2 };
enum { LOCK_PI2 = 13 };

#define ROW(name, ...)                                                                             \
    { SYS_##name, .role = __VA_ARGS__ }

/* The commonest come first. */
static const CallTraits CALLS[] = {
    ROW(futex, CALL_FUTEX, 3, IN_TIMESPEC),
    ROW(read, CALL_RECEIVE),
    ROW(write, CALL_SEND),
    ROW(sched_yield, CALL_YIELD),
    ROW(nanosleep, CALL_SLEEP, 0, IN_TIMESPEC, .remainder = 2),
    ROW(clock_nanosleep, CALL_SLEEP, 2, IN_TIMESPEC, .remainder = 4),
    ROW(epoll_pwait, CALL_POLL, 3, IN_MILLISECONDS),
    {EPOLL_PWAIT2, CALL_POLL, 3, .form = IN_TIMESPEC},
    ROW(ppoll, CALL_POLL, 2, IN_TIMESPEC, .remainder = 3),
    ROW(pselect6, CALL_POLL, 4, IN_TIMESPEC, .remainder = 5),
    ROW(rt_sigtimedwait, CALL_POLL, 2, IN_TIMESPEC),
    ROW(io_getevents, CALL_POLL, 4, IN_TIMESPEC),
    ROW(io_uring_enter, CALL_POLL),
    ROW(semtimedop, CALL_POLL, 3, IN_TIMESPEC),
    {FUTEX_WAITV, CALL_FUTEX, 3, .form = IN_TIMESPEC},
    {FUTEX_WAIT2, CALL_FUTEX, 4, .form = IN_TIMESPEC},
    {FUTEX_WAKE2, .role = CALL_FUTEX},
    {FUTEX_REQUEUE2, .role = CALL_FUTEX},
#ifdef SYS_poll
    ROW(poll, CALL_POLL, 2, IN_MILLISECONDS),
    ROW(epoll_wait, CALL_POLL, 3, IN_MILLISECONDS),
    ROW(select, CALL_POLL, 4, IN_TIMEVAL, .remainder = 5),
    ROW(open, CALL_ON_PATH, 0),
    ROW(stat, CALL_ON_PATH, 0),
    ROW(lstat, CALL_ON_PATH, 0),
    ROW(access, CALL_ON_PATH, 0),
    ROW(readlink, CALL_QUIET),
    ROW(alarm, CALL_TIMER),
#endif
    ROW(openat, CALL_ON_PATH, 1),
    ROW(newfstatat, CALL_ON_PATH, 1),
    ROW(statx, CALL_ON_PATH, 1),
    ROW(faccessat, CALL_ON_PATH, 1),
    ROW(readv, CALL_RECEIVE),
    ROW(recvfrom, CALL_RECEIVE),
    ROW(recvmsg, CALL_RECEIVE),
    ROW(recvmmsg, CALL_RECEIVE),
    ROW(writev, CALL_SEND),
    ROW(sendto, CALL_SEND),
    ROW(sendmsg, CALL_SEND),
    ROW(sendmmsg, CALL_SEND),
    ROW(sendfile, CALL_SEND),
    ROW(splice, CALL_TRANSFER),
    ROW(vmsplice, CALL_TRANSFER),
    ROW(copy_file_range, CALL_TRANSFER),
    ROW(preadv2, CALL_TRANSFER),
    ROW(pwritev2, CALL_TRANSFER),
    ROW(getrandom, CALL_TRANSFER),
    ROW(semop, CALL_TRANSFER),
    ROW(accept, CALL_ACCEPT),
    ROW(accept4, CALL_ACCEPT),
    ROW(bind, CALL_NAMES_SOCKET),
    ROW(getsockname, CALL_NAMES_SOCKET),
    ROW(connect, CALL_CONNECT),
    ROW(close, CALL_CLOSE),
    ROW(execve, CALL_EXEC, 0),
    ROW(execveat, CALL_EXEC, 1),
    ROW(exit, CALL_EXIT),
    ROW(exit_group, CALL_EXIT),
    ROW(kill, CALL_KILL),
    ROW(tkill, CALL_KILL),
    ROW(tgkill, CALL_KILL),
    ROW(rt_sigqueueinfo, CALL_KILL),
    ROW(rt_tgsigqueueinfo, CALL_KILL),
    ROW(pidfd_send_signal, CALL_KILL),
    ROW(rt_sigaction, CALL_SIGACTION),
    ROW(mmap, CALL_MAP),
    ROW(shmat, CALL_MAP),
    ROW(sched_getaffinity, CALL_GET_CPUS),
    ROW(sched_setaffinity, CALL_SET_CPUS),
    ROW(getcpu, CALL_WHICH_CPU),
    ROW(rseq, CALL_RSEQ),
    ROW(clock_gettime, CALL_READ_CLOCK),
    ROW(timerfd_create, CALL_TIMER),
    ROW(timer_create, CALL_TIMER),
    ROW(setitimer, CALL_TIMER),
    ROW(setsockopt, CALL_TIMER),
    ROW(io_uring_setup, CALL_TIMER),
    ROW(ptrace, CALL_TRACE),
    ROW(clone, CALL_TRACE),
    ROW(clone3, CALL_QUIET),
    ROW(rt_sigreturn, CALL_QUIET),
    ROW(rt_sigprocmask, CALL_QUIET),
    ROW(sigaltstack, CALL_QUIET),
    ROW(munmap, CALL_QUIET),
    ROW(mprotect, CALL_QUIET),
    ROW(madvise, CALL_QUIET),
    ROW(mremap, CALL_QUIET),
    ROW(brk, CALL_QUIET),
    ROW(fstat, CALL_QUIET),
    ROW(lseek, CALL_QUIET),
    ROW(pread64, CALL_QUIET),
    ROW(pwrite64, CALL_QUIET),
    ROW(getdents64, CALL_QUIET),
    ROW(readlinkat, CALL_QUIET),
    ROW(getpid, CALL_QUIET),
    ROW(gettid, CALL_QUIET),
    ROW(getrusage, CALL_QUIET),
    ROW(prctl, CALL_QUIET),
};

static uint64_t futex_command(const SystemCall *call) {
    return call->arguments[1] & (uint32_t)FUTEX_CMD_MASK;
}

bool is_futex_wait(const SystemCall *call) {
    uint64_t command = futex_command(call);
    if (call->number != SYS_futex)
        return call->number == FUTEX_WAITV || call->number == FUTEX_WAIT2;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

long futexes_woken(const SystemCall *call, long result) {
    bool hands_over = call->number == SYS_futex && futex_command(call) == FUTEX_UNLOCK_PI;
    return is_futex_wait(call) ? 0 : result + hands_over;
}

/* Timers of CPU time, as profilers use, are right as they are. */
static bool is_real_timer(const SystemCall *call) {
    int first = (int)call->arguments[0];
    int option = (int)call->arguments[2];
    if (call->number == SYS_setsockopt)
        return (int)call->arguments[1] == SOL_SOCKET &&
               (option == SO_RCVTIMEO || option == SO_SNDTIMEO);
    if (call->number == SYS_timer_create)
        return first >= 0 && first != CLOCK_PROCESS_CPUTIME_ID && first != CLOCK_THREAD_CPUTIME_ID;
    return call->number != SYS_setitimer || first == ITIMER_REAL;
}

bool call_makes_timer_with_deadlines(const SystemCall *call) {
    return call->number == SYS_timerfd_create || call->number == SYS_timer_create ||
           call->number == SYS_io_uring_setup;
}

const CallTraits *call_traits(const SystemCall *call) {
    static const CallTraits other = {.role = CALL_OTHER};
    static const CallTraits quiet = {.role = CALL_QUIET};
    static const CallTraits futex_wake = {.role = CALL_FUTEX};
    const CallTraits *row = CALLS;
    while (row->number != call->number)
        if (++row == CALLS + COUNT_OF(CALLS))
            return &other;
    if (row->role == CALL_FUTEX && !is_futex_wait(call))
        return &futex_wake;
    bool is_plain = (row->role == CALL_TIMER && !is_real_timer(call)) ||
                    (call->number == SYS_clone && !(call->arguments[0] & CLONE_UNTRACED));
    return is_plain ? &quiet : row;
}

static TimeoutBase base_of_clock(uint64_t clock) {
    return (int)clock == CLOCK_MONOTONIC  ? BY_MONOTONIC_CLOCK
           : (int)clock == CLOCK_REALTIME ? BY_WALL_CLOCK
                                          : BY_OTHER_CLOCK;
}

TimeoutBase call_timeout_base(const SystemCall *call) {
    const uint64_t *arguments = call->arguments;
    if (call->number == SYS_futex && futex_command(call) != FUTEX_WAIT)
        return futex_command(call) == FUTEX_LOCK_PI || (arguments[1] & FUTEX_CLOCK_REALTIME)
                   ? BY_WALL_CLOCK
                   : BY_MONOTONIC_CLOCK;
    if (call->number == FUTEX_WAITV || call->number == FUTEX_WAIT2)
        return base_of_clock(arguments[call->number == FUTEX_WAITV ? 4 : 5]);
    bool is_on_clock =
        call->number == SYS_clock_nanosleep &&
        ((arguments[1] & TIMER_ABSTIME) || base_of_clock(arguments[0]) == BY_OTHER_CLOCK);
    return is_on_clock ? base_of_clock(arguments[0]) : FROM_NOW;
}
