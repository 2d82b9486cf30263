#include "capture/sources/supervisor/wakes.h"

#include <errno.h>
#include <sys/syscall.h>

#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/reports.h"
#include "capture/sources/supervisor/runtimes.h"
#include "capture/sources/supervisor/threads.h"

static bool sleeps_on_futex(const Tracee *thread) {
    return thread->call.traits->role == CALL_FUTEX;
}

/* It only saves looks at /proc, and keeps the outside world from passing for the caller. */
static bool may_wake(const Tracee *caller, const Tracee *sleeper) {
    const Call *call = &caller->call;
    CallRole role = call->traits->role;
    if (call->asked.number == SYS_tgkill)
        return (pid_t)call->asked.arguments[1] == sleeper->id;
    if (role == CALL_KILL || role == CALL_EXEC || caller->state == THREAD_DEAD ||
        caller->is_in_job_stop)
        return true;
    if (role == CALL_EXIT)
        return sleeps_on_futex(sleeper);
    if (role == CALL_FUTEX)
        return !is_futex_wait(&call->asked) && sleeps_on_futex(sleeper);
    bool is_on_file = role == CALL_OTHER || role == CALL_CLOSE || role == CALL_POLL ||
                      role == CALL_ON_PATH || (role >= CALL_RECEIVE && role <= CALL_CONNECT);
    bool has_failed = !call->is_active && call->result == -EAGAIN;
    return is_on_file && !has_failed && !sleeps_on_futex(sleeper) &&
           sleeper->call.traits->role != CALL_SLEEP;
}

static long count_woken(const Supervisor *supervisor) {
    long count = 0;
    FOR_EACH_TRACED(thread, supervisor)
    count += thread->state == THREAD_WOKEN;
    return count;
}

/* Returns whether it had been woken. One that the host keeps from running is not waited for long.
 */
static bool await_sleep(Supervisor *supervisor, Tracee *thread) {
    enum { PATIENCE_NS = 100 * MICROSECOND, LONGEST_NS = 200 * MILLISECOND };
    uint64_t end = 0;
    for (char state; thread->state == THREAD_AWAY && (end == 0 || real_now() < end) &&
                     ((state = thread_kernel_state(thread)) == 'R' ||
                      (state == 't' && !thread->is_in_job_stop));) {
        end = end ? end : real_now() + LONGEST_NS;
        reports_await(supervisor, PATIENCE_NS);
    }
    return end != 0;
}

/* A futex's call says how many it woke. They are nearly always those that sleep on its word. */
static void settle_futex(Supervisor *supervisor, const Tracee *caller) {
    const Call *call = &caller->call;
    long missing = futexes_woken(&call->asked, call->result) - count_woken(supervisor);
    for (int is_thorough = 0; is_thorough <= 1 && missing > 0; is_thorough++)
        FOR_EACH_TRACED(thread, supervisor)
    if (missing > 0 && thread->state == THREAD_AWAY && may_wake(caller, thread) &&
        (is_thorough || thread->call.asked.arguments[0] == call->asked.arguments[0]) &&
        await_sleep(supervisor, thread))
        missing = futexes_woken(&call->asked, call->result) - count_woken(supervisor);
}

void wakes_settle(Supervisor *supervisor, const Tracee *caller) {
    const Call *call = &caller->call;
    if (call->traits->role == CALL_FUTEX && caller->state != THREAD_DEAD) {
        if (futexes_woken(&call->asked, call->result) > 0)
            settle_futex(supervisor, caller);
        return;
    }
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        FOR_EACH_TRACED(thread, supervisor)
        if (thread->state == THREAD_AWAY && thread != caller && may_wake(caller, thread) &&
            !thread->is_new)
            has_moved |= await_sleep(supervisor, thread) && thread->state != THREAD_AWAY;
    }
}

static void add_absence(Supervisor *supervisor, Tracee *thread, uint64_t true_ns, Event event) {
    uint64_t ns = sooner_of(time_until(supervisor->now, thread->clock), true_ns);
    thread->is_hurried = 2 * ns < true_ns && true_ns > MILLISECOND;
    thread->clock = later_of(thread->clock, supervisor->now);
    event.detail = whole_microseconds((double)ns);
    if (event.detail > 0 && thread->left_at)
        events_add(supervisor, thread, event);
}

static void release(Supervisor *supervisor, Tracee *caller, Tracee *thread) {
    const Timeout *timeout = &thread->timeout;
    thread->state = THREAD_READY;
    supervisor->has_woken = true;
    if (thread == caller || thread->is_new)
        return;
    thread->since_wake_ns = 0;
    if (timeout->is_set && timeout->is_over) {
        add_absence(supervisor, thread, timeout->ns, (Event){.type = EVENT_TIMEOUT});
    } else if (caller && may_wake(caller, thread)) {
        events_link(supervisor, events_number(supervisor, caller), thread, 0);
        thread->clock = later_of(thread->clock, caller->clock + WAKE_NS);
        thread->is_hurried = false;
        thread->has_just_woken = sleeps_on_futex(thread);
    } else {
        add_absence(supervisor, thread, real_now() - thread->left_at,
                    (Event){.type = EVENT_BLOCKED, .flags = FLAG_FOR_OUTSIDE});
    }
}

void wakes_release(Supervisor *supervisor, Tracee *caller) {
    FOR_EACH_TRACED(thread, supervisor)
    if (thread->state == THREAD_WOKEN)
        release(supervisor, caller, thread);
}

void wakes_note_rest(Supervisor *supervisor, Tracee *thread) {
    enum { LEAST_WORK_NS = 100 * MICROSECOND };
    thread->left_at = real_now();
    if (thread->since_wake_ns < LEAST_WORK_NS || runtime_task_of(thread) == TASK_COMPILING)
        return;
    uint32_t number = events_number(supervisor, thread);
    for (size_t i = 0; i < supervisor->resting.count; i++)
        if (supervisor->resting.items[i].thread == number)
            supervisor->resting.items[i--] = supervisor->resting.items[--supervisor->resting.count];
    PUSH_OR_FAIL(supervisor->history, supervisor->resting, (Rest){number, thread->clock});
}

/* Work is often joined by a counter, which only the last to finish reports. On fewer CPUs another
 * may be last. So when many have come to rest, and one goes on alone, it has waited for them all.
 */
void wakes_note_turn(Supervisor *supervisor, Tracee *runner, uint32_t working) {
    enum { MANY = 4 };
    supervisor->busiest = working > supervisor->busiest ? working : supervisor->busiest;
    if (working > 1 || runner->since_wake_ns < (uint64_t)20 * MICROSECOND)
        return;
    for (size_t i = 0; i < supervisor->resting.count; i++)
        if (supervisor->resting.items[i].since > runner->clock)
            return;
    for (size_t i = 0; supervisor->busiest >= MANY && i < supervisor->resting.count; i++)
        events_link(supervisor, supervisor->resting.items[i].thread, runner, 0);
    supervisor->resting.count = supervisor->busiest = 0;
}
