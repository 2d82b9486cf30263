#include "capture/sources/preload/library/ticks.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "capture/arch/instructions.h"
#include "capture/sources/preload/library/stray_signals.h"
#include "capture/sources/preload/library/tracer.h"
#include "capture/sources/preload/library/unwind.h"

/* The period is under the kernel's own tick, so each of those that finds the thread running counts.
 * The stack also takes those of the program's handlers that ask for one and were given none. */
enum {
    PERIOD_NS = 100000,
    MOST_TICKING_THREADS = 1024,
    SIGNAL_STACK_BYTES = 256 << 10,
    HANDLER_BYTES = 1024,
    NO_TIMER = -1
};

typedef struct {
    atomic_bool is_taken;
    _Atomic int timer, fine_timer;
    char *stack; /* which the next thread in this place gets too */
} Ticker;

/* As the kernel has it. */
typedef struct {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} RawAction;

static Ticker tickers[MOST_TICKING_THREADS];
static PER_THREAD Ticker *own_ticker;
static RawAction glibc_action;
static bool may_tick;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void __sanitizer_set_report_path(const char *) __attribute__((weak, visibility("default")));

bool read_own_memory(uint64_t address, void *bytes, size_t size) {
    struct iovec theirs = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    return RAW_CALL(process_vm_readv, this_thread.id, &(struct iovec){bytes, size}, 1, &theirs, 1,
                    0) == (long)size;
}

static void delete_timer(_Atomic int *timer) {
    int id = atomic_exchange(timer, NO_TIMER);
    if (id != NO_TIMER)
        RAW_CALL(timer_delete, id);
}

static void delete_timers(Ticker *ticker) {
    delete_timer(&ticker->timer);
    delete_timer(&ticker->fine_timer);
}

/* A call that is not wrapped may have begun just before a fine tick. It is made again, unless a
 * signal of the program's own has come too. */
static void repeat_interrupted_call(ucontext_t *context, const Registers *registers) {
    uint8_t code[CODE_BEFORE_CALL];
    uint64_t pending = 0;
    if (context_result(context) != -EINTR ||
        !read_own_memory(registers->pc - sizeof code, code, sizeof code))
        return;
    RAW_CALL(rt_sigpending, &pending, sizeof pending);
    pending &= ~context->uc_sigmask.__val[0] & ~(UINT64_C(1) << (TICK_SIGNAL - 1));
    if (call_ending(code, true) >= 0 && !pending)
        context_repeat_call(context, call_ending(code, true));
}

typedef struct {
    StopCause cause;
    ucontext_t *context;
} Stop;

static void handle_stop(void *argument) {
    const Stop *stop = argument;
    int error_number = errno;
    leave_signals_to_first_thread(&stop->context->uc_sigmask);
    if (stop->cause == STOP_FINE_TICK) {
        Registers registers;
        this_thread.has_fine_tick = false;
        registers_from_context(&registers, stop->context);
        repeat_interrupted_call(stop->context, &registers);
    }
    bool is_sampling =
        stop->cause == STOP_TICK || (this_thread.lane && this_thread.lane->following.sample);
    uint64_t began_ns = is_sampling ? thread_cpu_ns() : 0;
    if (shared->window > WINDOW_OPEN)
        delete_timers(own_ticker);
    else
        on_stop(stop->cause, stop->context);
    if (is_sampling)
        this_thread.sampling_ns += thread_cpu_ns() - began_ns;
    leave_signals_to_first_thread(&stop->context->uc_sigmask);
    errno = error_number;
}

static bool is_own_stack(const void *address) {
    return own_ticker && (uintptr_t)address - (uintptr_t)own_ticker->stack < SIGNAL_STACK_BYTES;
}

/* This may be on a small stack of the program's, so it leaves that at once. */
static void on_signal(int number, siginfo_t *details, void *context) {
    if (details->si_code != SI_TIMER && details->si_code != SI_QUEUE) {
        if ((uintptr_t)glibc_action.handler > (uintptr_t)SIG_IGN)
            glibc_action.handler(number, details, context);
        return;
    }
    Stop stop = {(StopCause)details->si_value.sival_int, context};
    if (!is_ticking() || !process.is_attached)
        return;
    if (is_own_stack(&stop))
        handle_stop(&stop);
    else
        call_on_stack(&stop, handle_stop, own_ticker->stack + SIGNAL_STACK_BYTES);
}

#ifdef __x86_64__
/* Unwinders and debuggers know a signal's frame by these very bytes. */
void return_from_signal(void);
__asm__(".text\n nop\n"
        ".hidden return_from_signal\n"
        ".globl return_from_signal\n"
        "return_from_signal: movq $15, %rax\n syscall\n");
#else
#define return_from_signal NULL
#endif

/* glibc sets its own handler when the first thread is started, so each thread looks. */
static void set_handler(void) {
    enum { HAS_RESTORER = 0x04000000 };
    RawAction present;
    if (RAW_CALL(rt_sigaction, TICK_SIGNAL, NULL, &present, sizeof present.mask) != 0 ||
        present.handler == on_signal)
        return;
    glibc_action = present;
    RawAction own = {on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
                     return_from_signal, UINT64_MAX};
    RAW_CALL(rt_sigaction, TICK_SIGNAL, &own, NULL, sizeof own.mask);
}

/* Before 5.10, Linux raised the timer's signal at once, even in the middle of a call. */
static bool has_gentle_timers(void) {
    struct utsname system;
    char *rest = NULL;
    long major = uname(&system) == 0 ? strtol(system.release, &rest, 10) : 0;
    return major > 5 || (major == 5 && strtol(rest + 1, NULL, 10) >= 10);
}

static SamplingObstacle find_obstacle(void) {
    if (__sanitizer_set_report_path || is_under_tracer())
        return OBSTACLE_CHECKER;
    if (decoding_obstacle())
        return OBSTACLE_NO_DECODER;
    if (!has_gentle_timers())
        return OBSTACLE_OLD_KERNEL;
    this_thread.id = gettid();
    return read_own_memory((uintptr_t)&may_tick, &(char){0}, 1) ? OBSTACLE_NONE : OBSTACLE_REFUSED;
}

/* A forked child has its parent's stacks, and none of its timers. */
void ticks_begin_process(void) {
    for (Ticker *ticker = tickers; ticker < tickers + MOST_TICKING_THREADS && ticker->stack;
         ticker++)
        *ticker = (Ticker){ticker == own_ticker, NO_TIMER, NO_TIMER, ticker->stack};
    if (may_tick || !shared->is_sampled)
        return;
    SamplingObstacle obstacle = find_obstacle();
    may_tick = obstacle == OBSTACLE_NONE;
    if (!may_tick)
        shared->sampling_obstacle = obstacle;
}

static int make_timer(clockid_t clock, StopCause cause) {
    struct sigevent event = {.sigev_value.sival_int = (int)cause,
                             .sigev_signo = TICK_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = this_thread.id};
    int timer;
    return RAW_CALL(timer_create, clock, &event, &timer) == 0 ? timer : NO_TIMER;
}

static void set_timer(int timer, uint64_t delay_ns, long period_ns) {
    struct itimerspec times = {{.tv_nsec = period_ns}, {.tv_nsec = (long)delay_ns}};
    RAW_CALL(timer_settime, timer, 0, &times, NULL);
}

static Ticker *take_ticker(void) {
    Ticker *ticker = tickers;
    while (atomic_exchange(&ticker->is_taken, true))
        if (++ticker == tickers + MOST_TICKING_THREADS)
            return NULL;
    ticker->timer = ticker->fine_timer = NO_TIMER;
    if (ticker->stack)
        return ticker;
    char *stack = mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    ticker->stack = stack == MAP_FAILED ? NULL : stack;
    if (ticker->stack)
        munlock(stack, SIGNAL_STACK_BYTES);
    ticker->is_taken = ticker->stack != NULL;
    return ticker->stack ? ticker : NULL;
}

/* A thread whose own stack for signals cannot take a tick goes without. */
static void settle_signal_stack(void) {
    stack_t present;
    if (RAW_CALL(sigaltstack, NULL, &present) != 0)
        return;
    size_t needed = getauxval(AT_MINSIGSTKSZ);
    if (present.ss_flags & SS_DISABLE)
        RAW_CALL(sigaltstack, &(stack_t){own_ticker->stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
    else if (present.ss_size < (needed > 4096 ? needed : 4096 + HANDLER_BYTES))
        delete_timers(own_ticker);
}

void ticks_begin_thread(void) {
    if (!may_tick || shared->window > WINDOW_OPEN || (!own_ticker && !(own_ticker = take_ticker())))
        return;
    set_handler();
    own_ticker->timer = make_timer(CLOCK_THREAD_CPUTIME_ID, STOP_TICK);
    settle_signal_stack();
    set_timer(own_ticker->timer, PERIOD_NS, PERIOD_NS);
}

/* A thread that ends inside a handler is still on the stack, which then stays its own. */
void ticks_end_thread(void) {
    if (!own_ticker)
        return;
    delete_timers(own_ticker);
    this_thread.has_fine_tick = false;
    stack_t present;
    RAW_CALL(sigaltstack, NULL, &present);
    if (is_own_stack(present.ss_sp) &&
        RAW_CALL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return;
    Ticker *ticker = own_ticker;
    own_ticker = NULL;
    ticker->is_taken = false;
}

void ticks_stop_all(void) {
    may_tick = false;
    for (Ticker *ticker = tickers; ticker < tickers + MOST_TICKING_THREADS; ticker++)
        if (ticker->is_taken && ticker->stack && is_own_process())
            delete_timers(ticker);
}

bool is_ticking(void) {
    return own_ticker && own_ticker->timer != NO_TIMER;
}

/* It is blocked only in a handler of the program's, and must not come later. */
void ticks_stop_here(StopCause cause) {
    uint64_t mask = 0;
    int error_number = errno;
    RAW_CALL(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    siginfo_t details = {.si_signo = TICK_SIGNAL, .si_code = SI_QUEUE};
    details.si_value.sival_int = (int)cause;
    if (is_ticking() && !(mask >> (TICK_SIGNAL - 1) & 1))
        RAW_CALL(rt_tgsigqueueinfo, process.id, this_thread.id, TICK_SIGNAL, &details);
    errno = error_number;
}

void fine_tick_set(uint64_t delay_ns) {
    if (!is_ticking())
        return;
    if (own_ticker->fine_timer == NO_TIMER)
        own_ticker->fine_timer = make_timer(CLOCK_MONOTONIC, STOP_FINE_TICK);
    this_thread.has_fine_tick = true;
    this_thread.fine_delay_ns = (uint32_t)delay_ns;
    set_timer(own_ticker->fine_timer, delay_ns + (uint64_t)shared->timer_lead_ns, 0);
}

void fine_tick_call_off(void) {
    Busy busy = busy_begin();
    if (is_ticking())
        set_timer(own_ticker->fine_timer, 0, 0);
    this_thread.has_fine_tick = false;
    busy_end(busy);
}

int ticks_change_signal_stack(const stack_t *wanted, stack_t *old) {
    uint64_t mask = UINT64_C(1) << (TICK_SIGNAL - 1);
    if (!own_ticker)
        return REAL(sigaltstack)(wanted, old);
    RAW_CALL(rt_sigprocmask, SIG_BLOCK, &mask, &mask, sizeof mask);
    int result = REAL(sigaltstack)(wanted, old);
    int error_number = errno;
    if (result == 0 && old && is_own_stack(old->ss_sp))
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (result == 0 && wanted && is_ticking())
        settle_signal_stack();
    RAW_CALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    errno = error_number;
    return result;
}
