/* Times system calls, and follows the futexes that the program itself waits on. */
#include "capture/sources/valgrind/tool/deep/deep.h"

#include <pub_tool_libcfile.h>

/* The first is for a call that valgrind answers by itself. Natively, the time of day needs no call
 * at all. */
enum { QUICK_CALL_NS = 300, CLOCK_READING_NS = 25, SHORTEST_BLOCKING_NS = 5000 };

enum { THREAD_USAGE = 1, THREAD_CPU_CLOCK = 3, TIMED_OUT = 110 };

Long raw_call(Long number, Long first, Long second, Long third) {
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

static ULong cpu_ns(void) {
    struct vki_timespec time = {0};
    raw_call(__NR_clock_gettime, THREAD_CPU_CLOCK, (Long)&time, 0);
    return (ULong)time.tv_sec * 1000000000 + (ULong)time.tv_nsec;
}

static struct vki_rusage usage_now(void) {
    struct vki_rusage usage = {0};
    raw_call(__NR_getrusage, THREAD_USAGE, (Long)&usage, 0);
    return usage;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
UWord __real_vgModuleLocal_do_syscall_for_client_WRK(Word number, void *guest, const void *mask,
                                                     const void *old_mask, Word mask_size);

/* Valgrind makes each call that may block through this, without its lock. A thread's first shadow
 * registers, which follow its real ones, point to its Call. */
UWord __wrap_vgModuleLocal_do_syscall_for_client_WRK(Word number, void *guest, const void *mask,
                                                     const void *old_mask, Word mask_size) {
    GuestCall *call = *(GuestCall **)((VexGuestAMD64State *)guest + 1);
    if (!call)
        return __real_vgModuleLocal_do_syscall_for_client_WRK(number, guest, mask, old_mask,
                                                              mask_size);
    struct vki_rusage before = usage_now();
    ULong first_reading = cpu_ns();
    ULong began_ns = cpu_ns();
    ULong began_at = time_now();
    UWord result =
        __real_vgModuleLocal_do_syscall_for_client_WRK(number, guest, mask, old_mask, mask_size);
    call->wall_ns = (ULong)((double)(time_now() - began_at) * deep->ns_per_tick);
    ULong used_ns = cpu_ns() - began_ns;
    struct vki_rusage after = usage_now();
    /* The reading costs a call, and valgrind makes two more to set the signal mask. */
    call->cpu_ns = used_ns - smaller(used_ns, 2 * (began_ns - first_reading));
    call->has_slept = after.ru_nvcsw != before.ru_nvcsw;
    call->has_used_disk =
        after.ru_inblock != before.ru_inblock || after.ru_oublock != before.ru_oublock;
    call->is_timed = True;
    return result;
}

SysRes __real_vgPlain_do_syscall(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f,
                                 UWord g, UWord h);

/* It makes the program's other calls through this, amid calls of its own. */
SysRes __wrap_vgPlain_do_syscall(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f,
                                 UWord g, UWord h) {
    GuestCall *call = self ? &self->call : NULL;
    if (!call || !call->is_pending || call->number != number)
        return __real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h);
    call->is_pending = False;
    ULong first_reading = cpu_ns();
    ULong began_ns = cpu_ns();
    SysRes result = __real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h);
    ULong used_ns = cpu_ns() - began_ns;
    call->cpu_ns = used_ns - smaller(used_ns, began_ns - first_reading);
    call->has_slept = False;
    call->is_timed = True;
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The thread's time in the run queue so far, which changes only when it is switched out. */
static ULong queued_ns(void) {
    struct vki_rusage usage = usage_now();
    ULong switches = (ULong)usage.ru_nvcsw + (ULong)usage.ru_nivcsw;
    if (switches == self->call.switches)
        return self->call.queued_ns;
    self->call.switches = switches;
    return self->call.queued_ns = read_queued_ns();
}

static Bool waits_on_futex(UInt number, const UWord *arguments) {
    UWord command = arguments[1] & 0x7f;
    return number == __NR_futex && (command == VKI_FUTEX_WAIT || command == VKI_FUTEX_WAIT_BITSET);
}

static Bool wakes_futex(UInt number, const UWord *arguments) {
    UWord command = arguments[1] & 0x7f;
    return number == __NR_futex && (command == VKI_FUTEX_WAKE || command == VKI_FUTEX_WAKE_BITSET);
}

static Bool sleeps_for_a_time(UInt number, const UWord *arguments) {
    return number == __NR_nanosleep || number == __NR_clock_nanosleep ||
           ((number == __NR_select || number == __NR_pselect6) && arguments[0] == 0);
}

static Bool reads_clock(UInt number) {
    return number == __NR_clock_gettime || number == __NR_gettimeofday || number == __NR_time ||
           number == __NR_getcpu;
}

static Bool may_take_long(UInt number) {
    return !reads_clock(number) && number != __NR_futex && number != __NR_mmap &&
           number != __NR_rt_sigprocmask;
}

void before_syscall(ThreadId id, UInt number, UWord *arguments, UInt count) {
    (void)count;
    become_running(id);
    MemoryWord futex = word_at(arguments[0]);
    if (waits_on_futex(number, arguments))
        waiting_before_sleep(WAY_SLEEPING, self->library_stack ? NULL : &futex);
    else if (sleeps_for_a_time(number, arguments))
        waiting_before_sleep(WAY_YIELDING, NULL);
    else if (!reads_clock(number) && !self->library_stack)
        waiting_note_progress();

    GuestCall *call = log_is_open() ? &self->call : NULL;
    VG_(set_shadow_regs_area)(id, 1, 0, sizeof(GuestCall *), (const UChar *)&call);
    self->call.is_timed = False;
    self->call.began_at = time_now();
    if (call && may_take_long(number))
        queued_ns();
    self->call.number = number;
    self->call.is_pending = call && (may_take_long(number) || number == __NR_mmap);
}

static void after_futex(const UWord *arguments, SysRes result, Bool has_waited) {
    MemoryWord word = word_at(arguments[0]);
    if (!has_waited)
        sampling_lead(word.key, (Int)arguments[2] > 1);
    if (!has_waited && (sr_isError(result) || sr_Res(result) == 0))
        return;
    Entry entry = entry_about(has_waited ? ENTRY_WAIT : ENTRY_NOTIFY, &(MemoryAccess){.word = word},
                              line_number(word));
    entry.time = self->call.began_at;
    if (!has_waited)
        entry.flags = (waiting_arrived_alike(word.key) ? FLAG_OPENS_BARRIER : 0) |
                      ((Int)arguments[2] == 1 ? FLAG_TRIED : 0);
    log_event(entry);
    entry.time = 0;
    entry.type = sr_Err(result) == TIMED_OUT ? ENTRY_TIMEOUT : ENTRY_WOKEN;
    entry.detail = whole_microseconds((double)self->call.wall_ns);
    entry.flags = self->waiting.has_spun_first ? FLAG_SPUN : 0;
    if (has_waited)
        log_event(entry);
    if (has_waited && !sr_isError(result))
        sampling_follow(word.key);
}

static ULong blocked_ns(UInt number) {
    const GuestCall *call = &self->call;
    if (!call->is_timed || !call->has_slept)
        return 0;
    ULong queued_before = call->queued_ns;
    ULong busy_ns = call->cpu_ns + (may_take_long(number) ? queued_ns() - queued_before : 0);
    return call->wall_ns - smaller(call->wall_ns, busy_ns);
}

static void log_blocking(ULong ns) {
    UChar flags = self->call.has_used_disk ? FLAG_ON_DISK : *self->identity.call_flags;
    if (ns >= SHORTEST_BLOCKING_NS)
        log_event((Entry){
            .detail = whole_microseconds((double)ns), .type = EVENT_BLOCKED, .flags = flags});
}

/* What waiting and waking cost is for the simulator to say. */
static void account_for(UInt number, const UWord *arguments, SysRes result) {
    if (library_is_paused()) {
        *self->identity.paused_ns += blocked_ns(number);
    } else if (number != __NR_futex) {
        sampling_add_kernel_time(number, self->call.is_timed   ? self->call.cpu_ns
                                         : self->library_stack ? 0
                                         : reads_clock(number) ? CLOCK_READING_NS
                                                               : QUICK_CALL_NS);
        log_blocking(blocked_ns(number));
    } else if (!self->library_stack &&
               (waits_on_futex(number, arguments) || wakes_futex(number, arguments))) {
        after_futex(arguments, result, waits_on_futex(number, arguments));
    }
}

void after_syscall(ThreadId id, UInt number, UWord *arguments, UInt count, SysRes result) {
    (void)count;
    become_running(id);
    self->call.is_pending = False;
    if (!sr_isError(result))
        spaces_after_syscall(number, arguments, sr_Res(result));
    if (log_is_open())
        account_for(number, arguments, result);
}
