#include "capture/sources/supervisor/turns.h"

#include <sys/syscall.h>

#include "capture/sources/supervisor/calls.h"
#include "capture/sources/supervisor/clock.h"
#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/holds.h"
#include "capture/sources/supervisor/pretend.h"
#include "capture/sources/supervisor/reports.h"
#include "capture/sources/supervisor/sampler.h"
#include "capture/sources/supervisor/spinners.h"
#include "capture/sources/supervisor/threads.h"
#include "capture/sources/supervisor/timeouts.h"
#include "capture/sources/supervisor/wakes.h"

/* The mean. Each is drawn at random, since a fixed one resonates with the program's own periods. */
enum { TURN_NS = 400 * MICROSECOND, SHORTEST_TICK_NS = 20 * MICROSECOND };

/* A timer's interrupt and a change of threads come on top of the stop itself. */
enum { TOLLS_IN_A_TICK = 2 };

typedef struct {
    Tracee *thread;
    uint64_t end;     /* virtual */
    uint64_t held_ns; /* beyond that, for the sake of a lock */
    uint32_t extensions;
    bool is_over;
} TraceeTurn;

static void advance(Supervisor *supervisor, Tracee *thread, uint64_t ns, uint64_t work_ns) {
    thread->clock += ns;
    supervisor->latest = later_of(supervisor->latest, thread->clock);
    events_work(supervisor, thread, work_ns);
}

static void begin_running(Supervisor *supervisor, Tracee *thread) {
    thread_resume(supervisor, thread);
    if (thread->state == THREAD_AWAY && !thread->is_in_job_stop && !thread->waits_for_vfork)
        thread->state = THREAD_RUNNING;
}

/* Everybody waits for a disk, or it would seem as many times faster as there are threads. That may
 * be another of the program's threads, though. Returns the time that this took. */
static uint64_t await_stop(Supervisor *supervisor, Tracee *thread) {
    enum { FIRST_PATIENCE_NS = 30 * MICROSECOND, LONGEST_DISK_NS = 200 * MILLISECOND };
    uint64_t disk_ns = 0;
    for (uint64_t patience_ns = FIRST_PATIENCE_NS; thread->state == THREAD_RUNNING;
         patience_ns = sooner_of(2 * patience_ns, MILLISECOND)) {
        char state = thread_kernel_state(thread);
        uint64_t began = real_now();
        bool is_ending = thread->call.is_active && (thread->call.traits->role == CALL_EXIT ||
                                                    thread->call.traits->role == CALL_EXEC);
        if (state == 'R' || state == 't' || (state == 'D' && disk_ns < LONGEST_DISK_NS))
            reports_await(supervisor, patience_ns);
        else if (!reports_collect(supervisor) && thread->state == THREAD_RUNNING)
            thread->state = THREAD_AWAY;
        disk_ns += state == 'D' && !is_ending ? real_now() - began : 0;
    }
    return disk_ns;
}

static void note_disk(Supervisor *supervisor, Tracee *thread, uint64_t ns) {
    if (ns < (uint64_t)100 * MICROSECOND)
        return;
    thread->clock += ns;
    events_add(supervisor, thread,
               (Event){0, 0, whole_microseconds((double)ns), EVENT_BLOCKED, .flags = FLAG_ON_DISK});
}

/* A process has ended only when its last thread has. */
static void finish_exit(Supervisor *supervisor, Tracee *thread) {
    uint64_t end = real_now() + SECOND;
    bool ends_all = thread->call.asked.number == SYS_exit_group;
    FOR_EACH_TRACED(other, supervisor)
    while (ends_all && other->process == thread->process && other->state != THREAD_DEAD &&
           real_now() < end)
        reports_await(supervisor, MILLISECOND);
    advance(supervisor, thread, supervisor->exit_ns, supervisor->exit_ns);
    events_add(supervisor, thread, (Event){.type = EVENT_WORK});
    if (ends_all && events_number(supervisor, thread))
        thread_at(supervisor->history, thread->number)->exit_work = supervisor->exit_ns;
    supervisor->exit_ns = 0;
}

/* A replay has its own costs for sleeping and waking. */
static void run_call(Supervisor *supervisor, Tracee *thread) {
    CallRole role = thread->call.traits->role;
    if (role == CALL_EXIT)
        thread_kernel_state(thread); /* for its name */
    sampler_before_call(supervisor, thread);
    begin_running(supervisor, thread);
    if (thread->state == THREAD_RUNNING && !reports_collect(supervisor)) {
        sched_yield();
        reports_collect(supervisor);
    }
    uint64_t disk_ns = await_stop(supervisor, thread);
    if (role == CALL_EXIT)
        finish_exit(supervisor, thread);
    wakes_settle(supervisor, thread);
    uint64_t ns = time_until(thread_take_cpu_ns(thread), supervisor->call_toll_ns);
    bool is_waiting = role == CALL_FUTEX || role == CALL_SLEEP || role == CALL_YIELD;
    advance(supervisor, thread, is_waiting ? MICROSECOND : ns, is_waiting ? 0 : ns);
    note_disk(supervisor, thread, disk_ns);
    wakes_release(supervisor, thread);
    if (thread->state == THREAD_READY && thread->stop == AT_EXIT)
        sampler_after_call(supervisor, thread, is_waiting ? 0 : ns);
}

/* Returns the time for which it ran. */
static uint64_t run_until_stop(Supervisor *supervisor, Tracee *thread, uint64_t tick_ns) {
    clock_set_for(supervisor, thread);
    pretend_cpu(supervisor, thread);
    uint64_t end = real_now() + tick_ns + supervisor->stop_toll_ns;
    nudger_set(&supervisor->nudger, end + (uint64_t)2 * SHORTEST_TICK_NS);
    begin_running(supervisor, thread);
    for (uint64_t now; thread->state == THREAD_RUNNING && (now = real_now()) < end;)
        reports_await(supervisor, end - now);
    if (thread->state == THREAD_RUNNING)
        reports_collect(supervisor);
    nudger_set(&supervisor->nudger, 0);
    bool is_ticked = thread->state == THREAD_RUNNING;
    if (is_ticked) {
        thread->is_interrupted = true;
        thread_interrupt(thread);
        reports_await(supervisor, MILLISECOND);
    }
    note_disk(supervisor, thread, await_stop(supervisor, thread));
    if (is_ticked && thread->state == THREAD_READY && thread->stop == AT_ENTRY)
        calls_note_late_tick(thread);
    return time_until(thread_take_cpu_ns(thread),
                      supervisor->stop_toll_ns * (is_ticked ? TOLLS_IN_A_TICK : 1));
}

static uint64_t choose_tick(Supervisor *supervisor, const Tracee *thread, uint64_t left_ns) {
    uint64_t ns = left_ns > 0 ? left_ns : random_below(&supervisor->random, TURN_NS / 2);
    if (thread->spinner.tick_ns)
        ns = sooner_of(ns, thread->spinner.tick_ns);
    return later_of(sampler_shorten_tick(supervisor->sampler, ns), SHORTEST_TICK_NS);
}

static void run_code(Supervisor *supervisor, TraceeTurn *turn) {
    Tracee *thread = turn->thread;
    sampler_before_run(supervisor, thread);
    uint64_t left_ns = turn->is_over ? 0 : time_until(turn->end, thread->clock);
    uint64_t tick_ns = choose_tick(supervisor, thread, left_ns);
    uint64_t ns = run_until_stop(supervisor, thread, tick_ns);
    turn->held_ns += left_ns == 0 ? ns : 0;
    bool is_stopped = thread->state == THREAD_READY;
    bool yields = is_stopped && thread->stop == AT_ENTRY && thread->call.traits->role == CALL_YIELD;
    if (!is_stopped || (thread->stop == AT_ENTRY && !yields))
        spinners_note_call(supervisor, thread);
    advance(supervisor, thread, ns, sampler_after_run(supervisor, thread, ns, yields));
    turn->is_over |= yields || (thread->stop == AT_TICK && 2 * tick_ns >= left_ns);
    wakes_release(supervisor, NULL);
}

/* Calls are often made under a lock that smpsim does not know of, such as a Go file's. So a turn
 * ends at a tick, which seldom falls in such a hold, unless the calls keep coming. */
static void extend_past_call(TraceeTurn *turn) {
    enum { MOST_EXTENSIONS = 8 };
    uint64_t soon = turn->thread->clock + (uint64_t)2 * SHORTEST_TICK_NS;
    if (soon > turn->end && turn->extensions++ < MOST_EXTENSIONS)
        turn->end = soon;
}

/* A lock's holder goes on, so that nobody has to wait for it here. A replay queues for it instead.
 */
static bool goes_on(Supervisor *supervisor, const TraceeTurn *turn) {
    Tracee *thread = turn->thread;
    if (thread->state != THREAD_READY)
        return false;
    if (thread->call.is_active || thread->signal || thread->is_in_job_stop)
        return true;
    if (thread->spinner.is_parked)
        return false;
    if (sampler_is_following(supervisor->sampler) || thread->spinner.sightings > 0)
        return true;
    if (thread->clock + SHORTEST_TICK_NS < turn->end && !turn->is_over && !supervisor->has_woken)
        return true;
    return holds_keep_turn(supervisor, thread, turn->held_ns);
}

static void take_turn(Supervisor *supervisor, Tracee *thread, uint64_t longest_ns) {
    TraceeTurn turn = {thread, .end = thread->clock + longest_ns};
    supervisor->runner = thread;
    supervisor->has_woken = thread->is_new = false;
    sampler_begin_turn(supervisor, thread);
    do {
        if (thread->call.is_active || thread->is_in_job_stop) {
            run_call(supervisor, thread);
            extend_past_call(&turn);
        } else {
            run_code(supervisor, &turn);
        }
    } while (goes_on(supervisor, &turn));
    if (thread->state != THREAD_READY) {
        holds_look(supervisor, thread);
        wakes_note_rest(supervisor, thread);
    }
    spinners_release(supervisor, thread);
    supervisor->runner = NULL;
}

typedef struct {
    Tracee *next;      /* the ready one that is furthest behind, or NULL */
    Tracee *sleeper;   /* the one whose timeout ends first, by virtual time, or NULL */
    uint32_t working;  /* that are ready, and do not spin */
    uint64_t *cpu;     /* that is free first */
    bool has_newcomer; /* whose first stop is on its way */
} Outlook;

static Outlook look_round(Supervisor *supervisor) {
    Outlook outlook = {.cpu = supervisor->cpu_free};
    FOR_EACH_TRACED(thread, supervisor) {
        outlook.has_newcomer |= thread->is_new && thread->state == THREAD_AWAY &&
                                thread->clock + MILLISECOND > supervisor->now;
        if (timeout_due_at(supervisor, thread, NO_END) != NO_END &&
            (!outlook.sleeper ||
             thread->timeout.virtual_end < outlook.sleeper->timeout.virtual_end))
            outlook.sleeper = thread;
        if (thread->state != THREAD_READY)
            continue;
        outlook.working += !thread->spinner.is_parked;
        outlook.next = !outlook.next || thread->clock < outlook.next->clock ? thread : outlook.next;
    }
    for (uint32_t cpu = 1; cpu < supervisor->wanted.cpus; cpu++)
        outlook.cpu =
            supervisor->cpu_free[cpu] < *outlook.cpu ? &supervisor->cpu_free[cpu] : outlook.cpu;
    return outlook;
}

/* Returns when the next is due, or 0 if one has just ended. */
static uint64_t expire_timeouts(Supervisor *supervisor, uint64_t virtual_now) {
    uint64_t now = real_now();
    uint64_t next = NO_END;
    FOR_EACH_TRACED(thread, supervisor) {
        uint64_t due = timeout_due_at(supervisor, thread, virtual_now);
        next = due <= now ? 0 : sooner_of(next, due);
        if (due > now)
            continue;
        supervisor->now =
            later_of(supervisor->now, sooner_of(virtual_now, thread->timeout.virtual_end));
        timeout_expire(supervisor, thread);
        while (supervisor->is_in_step && thread->state == THREAD_AWAY && real_now() < now + SECOND)
            reports_await(supervisor, MILLISECOND);
        if (supervisor->is_in_step)
            return 0;
    }
    return next;
}

/* Only the outside world can act, so time passes at its true rate. But a sleep that has lasted long
 * enough by the real clock need not wait for that. */
static void wait_idly(Supervisor *supervisor, const Tracee *sleeper, uint64_t until) {
    supervisor->now = later_of(supervisor->now, supervisor->latest);
    uint64_t due = expire_timeouts(
        supervisor, sleeper ? later_of(sleeper->timeout.virtual_end, supervisor->now) : 0);
    uint64_t began = real_now();
    if (due > 0) {
        reports_await(supervisor, time_until(sooner_of(due, until), began));
        supervisor->now += real_now() - began;
        supervisor->idle_ns += real_now() - began;
    }
    supervisor->latest = supervisor->now;
}

/* A thread that is alone has nobody to keep in step with. */
static uint64_t draw_turn_ns(Supervisor *supervisor, const Outlook *outlook) {
    uint64_t ns = TURN_NS / 2 + random_below(&supervisor->random, TURN_NS);
    uint64_t free_ns = outlook->sleeper
                           ? time_until(outlook->sleeper->timeout.virtual_end, supervisor->now)
                           : NO_END;
    return outlook->working > 1 || supervisor->parked > 0
               ? ns
               : later_of(ns, sooner_of(4 * ns, free_ns));
}

void turns_take_next(Supervisor *supervisor, uint64_t until) {
    wakes_release(supervisor, NULL);
    threads_free_dead(supervisor);
    Outlook outlook = look_round(supervisor);
    if (outlook.has_newcomer && reports_await(supervisor, MILLISECOND))
        return;
    if (!outlook.next) {
        wait_idly(supervisor, outlook.sleeper, until);
        return;
    }
    uint64_t start = later_of(later_of(outlook.next->clock, *outlook.cpu), supervisor->now);
    if (outlook.sleeper && expire_timeouts(supervisor, start) == 0)
        return;
    supervisor->now = outlook.next->clock = start;
    clock_note_load(supervisor, outlook.working >= supervisor->wanted.cpus);
    wakes_note_turn(supervisor, outlook.next, outlook.working);
    take_turn(supervisor, outlook.next, draw_turn_ns(supervisor, &outlook));
    *outlook.cpu = outlook.next->spinner.is_parked ? start : outlook.next->clock;
}

void turns_run_freely(Supervisor *supervisor, uint64_t until) {
    FOR_EACH_TRACED(thread, supervisor)
    if (thread->state == THREAD_READY || thread->state == THREAD_WOKEN)
        thread_resume(supervisor, thread);
    threads_free_dead(supervisor);
    uint64_t due = expire_timeouts(supervisor, 0);
    reports_await(supervisor, time_until(sooner_of(due, until), real_now()));
}
