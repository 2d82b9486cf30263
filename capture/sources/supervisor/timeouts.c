#include "capture/sources/supervisor/timeouts.h"

#include "capture/sources/supervisor/clock.h"
#include "capture/sources/supervisor/implant.h"
#include "capture/sources/supervisor/threads.h"

/* As the kernel adds by default. */
enum { SLACK_NS = 50 * MICROSECOND };

static int64_t unit_of(TimeoutForm form) {
    return form == IN_TIMEVAL ? MICROSECOND : 1;
}

/* Returns false for none, and for one that the kernel will refuse or never reach. */
static bool read_limit(Tracee *thread, uint64_t *ns) {
    const int64_t most_seconds = INT64_C(1) << 32;
    const CallTraits *traits = thread->call.traits;
    uint64_t argument = thread->call.asked.arguments[traits->argument];
    if (traits->form == IN_MILLISECONDS) {
        *ns = (uint64_t)(uint32_t)argument * MILLISECOND;
        return (int)argument > 0;
    }
    int64_t parts[2];
    if (!argument || !thread_read(thread, argument, parts, sizeof parts) || parts[0] < 0 ||
        parts[0] > most_seconds || parts[1] < 0 || parts[1] >= SECOND / unit_of(traits->form))
        return false;
    *ns = (uint64_t)(parts[0] * SECOND + parts[1] * unit_of(traits->form));
    return *ns > 0;
}

static bool set_timeout(Supervisor *supervisor, Tracee *thread) {
    TimeoutBase base = call_timeout_base(&thread->call.asked);
    uint64_t ns;
    if (base == BY_OTHER_CLOCK || !read_limit(thread, &ns))
        return false;
    uint64_t told = clock_told(supervisor, thread);
    supervisor->clock.has_deadlines |= base == BY_MONOTONIC_CLOCK;
    if (base != FROM_NOW)
        ns = time_until(ns, base == BY_WALL_CLOCK ? clock_ns(CLOCK_REALTIME) : told);
    thread->timeout = (Timeout){true,          ns == 0,         false,
                                ns + SLACK_NS, real_now() + ns, thread->clock + ns + SLACK_NS,
                                told + ns};
    return true;
}

bool timeout_begin(Supervisor *supervisor, Tracee *thread, uint64_t *argument) {
    Timeout *timeout = &thread->timeout;
    TimeoutForm form = thread->call.traits->form;
    bool is_repeated = timeout->is_repeated;
    timeout->is_set = timeout->is_repeated = false;
    if (form == NO_TIMEOUT || !thread->process->implant ||
        (!is_repeated && !set_timeout(supervisor, thread)))
        return false;
    timeout->is_set = true;
    if (form == IN_MILLISECONDS)
        *argument = timeout->is_over ? 0 : UINT64_MAX;
    else
        *argument = timeout->is_over ? IN_IMPLANT(thread->process, no_time)
                                     : IN_IMPLANT(thread->process, for_ever);
    return true;
}

/* A sleep says what was left only if it was interrupted, and a poll always does. */
void timeout_end(Supervisor *supervisor, Tracee *thread, bool is_interrupted) {
    const Call *call = &thread->call;
    Timeout *timeout = &thread->timeout;
    timeout->is_repeated = timeout->is_set && is_interrupted;
    if (!timeout->is_set || !call->traits->remainder ||
        (call->traits->role == CALL_SLEEP && !is_interrupted) ||
        call_timeout_base(&call->asked) != FROM_NOW)
        return;
    int64_t left =
        timeout->is_over
            ? 0
            : (int64_t)time_until(
                  timeout->told_end,
                  clock_told(supervisor, supervisor->runner ? supervisor->runner : thread));
    int64_t parts[2] = {left / SECOND, left % SECOND / unit_of(call->traits->form)};
    uint64_t address = call->asked.arguments[call->traits->remainder - 1];
    if (address && (call->traits->role != CALL_SLEEP || !timeout->is_over))
        thread_write(thread, address, parts, sizeof parts);
}

/* A true clock would show the lateness, so then there is little. */
uint64_t timeout_due_at(const Supervisor *supervisor, const Tracee *thread, uint64_t now) {
    const Timeout *timeout = &thread->timeout;
    if (thread->state != THREAD_AWAY || !thread->call.is_active || !timeout->is_set ||
        timeout->is_over)
        return NO_END;
    if (now >= timeout->virtual_end || !supervisor->is_in_step)
        return timeout->real_end;
    return timeout->real_end + (supervisor->clock.lags ? MOST_LATENESS_NS : 10 * MILLISECOND);
}

void timeout_expire(Supervisor *supervisor, Tracee *thread) {
    thread->timeout.is_over = true;
    clock_reach(supervisor, thread->timeout.told_end);
    thread_interrupt(thread);
}
