#include "capture/sources/supervisor/clock.h"

/* Less than a reading takes. So a loop that watches the clock sees it go at nearly the true rate,
 * even in a thread that is behind the others. */
enum { STEP_NS = 16 };

uint64_t clock_told(const Supervisor *supervisor, const Tracee *thread) {
    const ToldClock *clock = &supervisor->clock;
    if (!clock->lags)
        return real_now() - (clock->shared ? clock->shared->lag_ns : 0);
    uint64_t told =
        sooner_of(later_of(clock->shared->last_ns, thread->clock + clock->offset), real_now());
    clock->shared->last_ns = later_of(clock->shared->last_ns, told);
    return clock->shared->last_ns;
}

void clock_begin_lagging(Supervisor *supervisor) {
    ToldClock *clock = &supervisor->clock;
    if (!clock->shared || clock->must_keep_pace)
        return;
    clock->lags = true;
    clock->shared->step_ns = STEP_NS;
    clock->offset = real_now() - supervisor->now;
}

bool clock_is_behind(const Supervisor *supervisor) {
    const ToldClock *clock = &supervisor->clock;
    return clock->lags || (clock->shared && clock->shared->lag_ns > 0);
}

/* One that ended by the real clock would seem early, or need a jump. */
static void put_off_timeouts(Supervisor *supervisor, uint64_t lag_ns) {
    FOR_EACH_TRACED(thread, supervisor) {
        Timeout *timeout = &thread->timeout;
        timeout->real_end = later_of(timeout->real_end, timeout->told_end + lag_ns);
    }
}

void clock_keep_pace(Supervisor *supervisor) {
    ToldClock *clock = &supervisor->clock;
    if (clock->lags) {
        uint64_t told = later_of(clock->shared->last_ns, supervisor->latest + clock->offset);
        clock->shared->lag_ns = time_until(real_now(), told);
        clock->shared->step_ns = 0;
        put_off_timeouts(supervisor, clock->shared->lag_ns);
    }
    clock->must_keep_pace = true;
    clock->lags = false;
}

void clock_make_true(Supervisor *supervisor) {
    ToldClock *clock = &supervisor->clock;
    clock->must_keep_pace = true;
    clock->lags = false;
    if (clock->shared)
        clock->shared->lag_ns = clock->shared->step_ns = 0;
}

/* Nobody will translate deadlines any more. But Go's runtime gives the kernel only lengths. */
void clock_let_go(Supervisor *supervisor) {
    if (supervisor->has_go && !supervisor->clock.has_deadlines)
        clock_keep_pace(supervisor);
    else
        clock_make_true(supervisor);
}

/* Readings may have carried it beyond every thread. It goes on from there, and does not wait. */
void clock_set_for(Supervisor *supervisor, const Tracee *thread) {
    ToldClock *clock = &supervisor->clock;
    if (!clock->lags)
        return;
    clock->offset = later_of(clock->offset, time_until(clock->shared->last_ns, supervisor->latest));
    clock->shared->lag_ns = time_until(real_now(), thread->clock + clock->offset);
}

void clock_reach(Supervisor *supervisor, uint64_t told) {
    LaggingClock *shared = supervisor->clock.shared;
    if (supervisor->clock.lags)
        shared->last_ns = later_of(shared->last_ns, sooner_of(told, real_now()));
}

/* A runtime with no idle thread keeps its timers to itself. They must not be held back for long
 * either, and cannot make it any busier. */
void clock_note_load(Supervisor *supervisor, bool is_every_cpu_busy) {
    ToldClock *clock = &supervisor->clock;
    if (!is_every_cpu_busy || !clock->lags) {
        clock->full_since = 0;
    } else if (clock->full_since == 0) {
        clock->full_since = real_now();
    } else if (real_now() - clock->full_since > MOST_LATENESS_NS) {
        clock->offset += MOST_LATENESS_NS - MOST_LATENESS_NS / supervisor->wanted.cpus;
        clock->full_since = 0;
    }
}
