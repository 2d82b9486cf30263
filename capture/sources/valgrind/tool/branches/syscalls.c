/* What the I/O delay needs to know about Linux's system calls. */
#include "capture/sources/valgrind/tool/branches/tracer.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_debuginfo.h>
#include <pub_tool_libcfile.h>

enum { MILLISECONDS, TIMEVAL = 1000, TIMESPEC = 1, ABSOLUTE_TIME = 1, RELATIVE = -1 };

/* A timespec and a timeval differ only in the unit of their second word. */
static ULong read_timeout(UWord argument, ULong form) {
    if (form == MILLISECONDS)
        return (Int)argument < 0 ? NO_TIMEOUT : (ULong)(Int)argument * 1000000;
    const ULong *time = (const ULong *)argument;
    if (!VG_(am_is_valid_for_client)(argument, 2 * sizeof *time, VKI_PROT_READ) || time[0] >> 33)
        return NO_TIMEOUT;
    return time[0] * 1000000000 + time[1] * form;
}

static UWord futex_operation(const UWord *arguments) {
    return arguments[1] & 0x7f;
}

static Blocking blocking_of_futex(const UWord *arguments) {
    Int clock = arguments[1] & VKI_FUTEX_CLOCK_REALTIME ? VKI_CLOCK_REALTIME : VKI_CLOCK_MONOTONIC;
    UWord operation = futex_operation(arguments);
    if (operation != VKI_FUTEX_WAIT && operation != VKI_FUTEX_WAIT_BITSET)
        return (Blocking){CALL_OTHER, NO_TIMEOUT, RELATIVE};
    return (Blocking){CALL_FUTEX_WAIT, read_timeout(arguments[3], TIMESPEC),
                      operation == VKI_FUTEX_WAIT ? RELATIVE : clock};
}

static Bool is_io(UInt number) {
    static const UInt numbers[] = {
        __NR_read,    __NR_write,    __NR_pread64,      __NR_pwrite64, __NR_readv,
        __NR_writev,  __NR_preadv,   __NR_pwritev,      __NR_fsync,    __NR_fdatasync,
        __NR_msync,   __NR_sendfile, __NR_splice,       __NR_connect,  __NR_accept,
        __NR_accept4, __NR_recvfrom, __NR_recvmsg,      __NR_recvmmsg, __NR_sendto,
        __NR_sendmsg, __NR_sendmmsg, __NR_io_getevents, __NR_flock,    __NR_io_uring_enter,
        __NR_wait4,   __NR_waitid};
    for (SizeT i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (numbers[i] == number)
            return True;
    return False;
}

Blocking blocking_of(UInt number, const UWord *arguments) {
    switch (number) {
    case __NR_nanosleep:
        return (Blocking){CALL_SLEEP, read_timeout(arguments[0], TIMESPEC), RELATIVE};
    case __NR_clock_nanosleep:
        return (Blocking){CALL_SLEEP, read_timeout(arguments[2], TIMESPEC),
                          arguments[1] & ABSOLUTE_TIME ? (Int)arguments[0] : RELATIVE};
    case __NR_poll:
        return (Blocking){CALL_POLL, read_timeout(arguments[2], MILLISECONDS), RELATIVE};
    case __NR_ppoll:
        return (Blocking){CALL_POLL, read_timeout(arguments[2], TIMESPEC), RELATIVE};
    case __NR_epoll_wait:
    case __NR_epoll_pwait:
        return (Blocking){CALL_POLL, read_timeout(arguments[3], MILLISECONDS), RELATIVE};
    case __NR_select:
        return (Blocking){CALL_POLL, read_timeout(arguments[4], TIMEVAL), RELATIVE};
    case __NR_pselect6:
        return (Blocking){CALL_POLL, read_timeout(arguments[4], TIMESPEC), RELATIVE};
    case __NR_futex:
        return blocking_of_futex(arguments);
    default:
        return (Blocking){is_io(number) ? CALL_IO : CALL_OTHER, NO_TIMEOUT, RELATIVE};
    }
}

Bool has_timed_out(Blocking blocking, SysRes result) {
    enum { TIMED_OUT = 110 };
    if (blocking.timeout == NO_TIMEOUT)
        return False;
    if (blocking.class == CALL_FUTEX_WAIT)
        return sr_Err(result) == TIMED_OUT;
    return !sr_isError(result) && sr_Res(result) == 0;
}

void report_blind_spots(ThreadId thread, UInt number, Blocking blocking, SysRes result) {
    Bool sets_timer =
        number == __NR_timerfd_settime || number == __NR_setitimer || number == __NR_timer_settime;
    if (sets_timer && options.delays_io)
        send(WIRE_TIMER, 0, 0, 0);
    if (blocking.class != CALL_FUTEX_WAIT || sr_isError(result))
        return;
    become_traced(thread);
    const HChar *name;
    Addr code = VG_(get_IP)(thread);
    if (!traced.routine_stack)
        send(WIRE_FUTEX_WAIT, code, 0,
             VG_(get_fnname)(VG_(current_DiEpoch)(), code, &name) && VG_STREQ(name, "syscall"));
}

Bool is_futex_wake(UInt number, const UWord *arguments) {
    return number == __NR_futex && (futex_operation(arguments) == VKI_FUTEX_WAKE ||
                                    futex_operation(arguments) == VKI_FUTEX_WAKE_BITSET);
}

/* A write to a pipe, a socket or an eventfd may be for another of the program's own threads. */
Bool may_wake_readers(UInt number, const UWord *arguments) {
    struct vg_stat status;
    Bool writes = number == __NR_write || number == __NR_writev || number == __NR_sendto ||
                  number == __NR_sendmsg;
    return writes && arguments[0] > 2 && VG_(fstat)((Int)arguments[0], &status) == 0 &&
           !VKI_S_ISREG(status.mode);
}
