/* Notices a thread that works until the clock says so. Now and then, a copy of it is shown a later
 * time, to find the deadline that it is watching for. Passing that is logged. */
#include <sys/time.h>

#include "capture/sources/preload/library/calls.h"

/* The deadline is only known to about the margin. A near one is no more than a delay. */
static const double FIRST_LOOK_NS = 10e6, BETWEEN_LOOKS_NS = 50e6, NEAREST_NS = 10e6,
                    MARGIN_NS = 1e6;

static uint64_t ticks_in(double ns) {
    return (uint64_t)(ns / shared->ns_per_tick);
}

/* The reading that ends the work may be the first after either edge of the margin. */
static void note_passing(ClockWatch *watch, uint64_t now) {
    recorder_emit(EVENT_DEADLINE, 0, watch->branch, 0);
    bool is_past = now >= watch->deadline + ticks_in(MARGIN_NS);
    watch->next_look = is_past ? now : watch->deadline + ticks_in(MARGIN_NS);
    watch->deadline = is_past ? 0 : watch->deadline;
}

/* Looks beyond the regular ones are paid for by the thread's work. */
static bool may_look_again(ClockWatch *watch) {
    enum { FREE_LOOKS = 8, NS_PER_LOOK = 1000000 };
    bool may = watch->extra_looks < FREE_LOOKS + this_thread.lane->clock.cpu_ns / NS_PER_LOOK;
    watch->extra_looks += may;
    return may;
}

/* A round of work may read the clock at several places, of which one decides. A later deadline
 * does not displace one that is still to come. */
static void look_for_deadline(ClockWatch *watch, uint64_t now) {
    enum { READINGS_TRIED = 4 };
    watch->ahead_ns = 0;
    ticks_stop_here(STOP_AT_CLOCK);
    bool is_found = (double)watch->ahead_ns >= NEAREST_NS;
    bool tries_next = !is_found && ++watch->tries < READINGS_TRIED && may_look_again(watch);
    watch->tries = tries_next ? watch->tries : 0;
    watch->next_look = tries_next ? now : now + ticks_in(BETWEEN_LOOKS_NS);
    uint64_t deadline = watch->looked_at + ticks_in((double)watch->ahead_ns);
    if (is_found &&
        (!watch->deadline || deadline < watch->deadline || watch->branch_ahead == watch->branch)) {
        watch->deadline = deadline;
        watch->branch = watch->branch_ahead;
    }
    if (watch->deadline && watch->deadline - ticks_in(MARGIN_NS) < watch->next_look)
        watch->next_look = watch->deadline - ticks_in(MARGIN_NS);
}

__attribute__((noinline)) static void look(ClockWatch *watch, uint64_t now) {
    if (!is_logged() || !is_ticking() || !watch->next_look || shared->thread_count < 2)
        watch->next_look = now + ticks_in(FIRST_LOOK_NS);
    else if (watch->deadline && now >= watch->deadline - ticks_in(MARGIN_NS))
        note_passing(watch, now);
    else if (now >= watch->next_look || may_look_again(watch))
        look_for_deadline(watch, now);
}

/* After a long silence the thread may well have a new deadline. */
HOT_INLINE void note_reading(void) {
    if (known_state() != STATE_RECORD)
        return;
    ClockWatch *watch = &this_thread.lane->clock_watch;
    uint64_t now = clock_ticks();
    bool was_silent = (double)(now - watch->last_reading) * shared->ns_per_tick >= NEAREST_NS;
    watch->last_reading = now;
    if (UNLIKELY(now >= watch->next_look || was_silent))
        look(watch, now);
}

/* A sample may be taken between any two readings here. */
static int read_time_without_sampling(struct timespec *time) {
    uint64_t sampling_ns;
    uint64_t ns;
    do {
        sampling_ns = this_thread.sampling_ns;
        ns = thread_cpu_ns();
    } while (sampling_ns != this_thread.sampling_ns);
    ns -= sampling_ns < ns ? sampling_ns : 0; /* a child of vfork has a clock of its own */
    *time = (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    return 0;
}

/* Work that goes by a CPU clock is as much on any number of CPUs. */
EXPORTED int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock == CLOCK_THREAD_CPUTIME_ID && this_thread.sampling_ns > 0)
        return read_time_without_sampling(time);
    if (clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID)
        note_reading();
    return REAL(clock_gettime)(clock, time);
}

EXPORTED int gettimeofday(struct timeval *restrict time, void *restrict zone) {
    note_reading();
    return REAL(gettimeofday)(time, zone);
}

/* With 0, it is called off. The tracer's times are not the clock's. */
static void note_alarm(double ms) {
    if (is_logged() && !shared->is_deep)
        recorder_emit(EVENT_ALARM, 0, ms < UINT32_MAX ? (uint32_t)ms : 0, 0);
}

EXPORTED unsigned alarm(unsigned seconds) {
    note_alarm(1e3 * seconds);
    return REAL(alarm)(seconds);
}

/* One that repeats sets a pace, and not an end. */
EXPORTED int setitimer(__itimer_which_t timer, const struct itimerval *restrict wanted,
                       struct itimerval *restrict old) {
    int result = REAL(setitimer)(timer, wanted, old);
    if (result == 0 && timer == ITIMER_REAL && wanted)
        note_alarm(timerisset(&wanted->it_interval) ? 0
                                                    : 1e3 * (double)wanted->it_value.tv_sec +
                                                          1e-3 * (double)wanted->it_value.tv_usec);
    return result;
}

EXPORTED time_t time(time_t *seconds) {
    note_reading();
    return REAL(time)(seconds);
}
