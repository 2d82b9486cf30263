#include "capture/sources/supervisor/supervisor.h"

#include <sys/prctl.h>

#include "base/layout.h"
#include "capture/launch/host.h"
#include "capture/launch/pretence.h"
#include "capture/sources/supervisor/calls.h"
#include "capture/sources/supervisor/clock.h"
#include "capture/sources/supervisor/events.h"
#include "capture/sources/supervisor/holds.h"
#include "capture/sources/supervisor/implant.h"
#include "capture/sources/supervisor/reports.h"
#include "capture/sources/supervisor/sampler.h"
#include "capture/sources/supervisor/start.h"
#include "capture/sources/supervisor/threads.h"
#include "capture/sources/supervisor/turns.h"

bool supervisor_exists(void) {
    return TRACED_ARCHITECTURE && !decoding_obstacle();
}

static void move_all_to(const Supervisor *supervisor, const cpu_set_t *cpus) {
    sched_setaffinity(0, sizeof *cpus, cpus);
    FOR_EACH_TRACED(thread, supervisor)
    if (thread->state != THREAD_DEAD)
        sched_setaffinity(thread->id, sizeof *cpus, cpus);
}

Supervisor *supervisor_start(Supervision wanted, Observation *observation, Error *error) {
    Supervisor *supervisor = calloc(1, sizeof *supervisor);
    if (!supervisor) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *supervisor = (Supervisor){wanted,
                               .observation = observation,
                               &observation->history,
                               .implant = implant_new(),
                               .real_cpus = host_allowed_cpus(),
                               .sampler = sampler_open(observation),
                               .holds = calloc(1, sizeof(Holds)),
                               .random = {real_now()},
                               .cpu_free = calloc(wanted.cpus, sizeof *supervisor->cpu_free)};
    supervisor->clock.shared = supervisor->implant ? &supervisor->implant->pages->clock : NULL;
    child_init(&supervisor->child);
    pretence_make(wanted.cpus, supervisor->pretence_folder, sizeof supervisor->pretence_folder);
    if (((supervisor->sampler && supervisor->holds && supervisor->cpu_free) ||
         FAIL_NO_MEMORY(error)) &&
        start_traced(supervisor, error))
        return supervisor;
    supervisor_free(supervisor);
    return NULL;
}

static bool has_threads(const Supervisor *supervisor) {
    FOR_EACH_TRACED(thread, supervisor)
    if (thread->state != THREAD_DEAD)
        return true;
    return false;
}

static uint64_t cpu_ns_of_all(const Supervisor *supervisor) {
    uint64_t ns = 0;
    FOR_EACH_TRACED(thread, supervisor) {
        if (!supervisor->is_in_step)
            thread_take_cpu_ns(thread);
        ns += thread->cpu_ns;
    }
    return ns;
}

/* What the command leaves running is followed for as long as it works. */
typedef struct {
    uint64_t check_at, cpu_ns;
    bool was_told_to_end;
} Leftovers;

static bool are_leftovers_idle(Supervisor *supervisor, Leftovers *leftovers) {
    enum { PATIENCE_NS = 2 * SECOND };
    int signal = supervisor->child.interrupting_signal;
    if (signal && !leftovers->was_told_to_end) {
        FOR_EACH_TRACED(thread, supervisor)
        if (thread->id == thread->process->id && thread->state != THREAD_DEAD)
            kill(thread->id, signal);
        *leftovers = (Leftovers){real_now() + PATIENCE_NS, .was_told_to_end = true};
    }
    if (real_now() < leftovers->check_at)
        return false;
    uint64_t cpu_ns = cpu_ns_of_all(supervisor);
    bool is_idle = leftovers->check_at && cpu_ns - leftovers->cpu_ns < PATIENCE_NS / 50;
    leftovers->check_at = real_now() + PATIENCE_NS;
    leftovers->cpu_ns = cpu_ns;
    return is_idle || leftovers->was_told_to_end;
}

/* Returns false once there is no more to wait for. */
static bool run_until(Supervisor *supervisor, uint64_t until) {
    Leftovers leftovers = {0};
    while (real_now() < until) {
        bool has_ended = supervisor->child.has_ended;
        if (has_ended &&
            (!has_threads(supervisor) || supervisor->has_left_processes ||
             (supervisor->has_left_processes = are_leftovers_idle(supervisor, &leftovers))))
            return false;
        uint64_t pause = has_ended ? sooner_of(until, leftovers.check_at) : until;
        (supervisor->is_in_step ? turns_take_next : turns_run_freely)(supervisor, pause);
    }
    return true;
}

/* Those that are in a call stop when it ends. */
static void stop_running_threads(Supervisor *supervisor) {
    uint64_t end = real_now() + SECOND;
    FOR_EACH_TRACED(thread, supervisor) {
        if (thread->state != THREAD_AWAY || thread->call.is_active || thread->is_in_job_stop)
            continue;
        thread_interrupt(thread);
        while (thread->state == THREAD_AWAY && real_now() < end)
            reports_await(supervisor, MILLISECOND);
        if (thread->state == THREAD_WOKEN && thread->stop == AT_ENTRY)
            calls_note_late_tick(thread);
    }
}

static void open_window(Supervisor *supervisor) {
    cpu_set_t one = host_best_cpus(1);
    stop_running_threads(supervisor);
    move_all_to(supervisor, &one);
    nudger_start(&supervisor->nudger);
    supervisor->began_at = real_now();
    FOR_EACH_TRACED(thread, supervisor) {
        thread_kernel_state(thread);
        thread_take_cpu_ns(thread);
        thread->clock = 0;
        thread->is_new = false;
        thread->left_at = supervisor->began_at;
        thread->timeout.virtual_end = time_until(thread->timeout.real_end, supervisor->began_at);
    }
    supervisor->now = supervisor->latest = 0;
    supervisor->connections.most_open = 0;
    supervisor->is_in_step = true;
    clock_begin_lagging(supervisor);
}

static void add_doubts(Supervisor *supervisor) {
    History *history = supervisor->history;
    Warnings *warnings = &supervisor->observation->summary.warnings;
    uint32_t clients = supervisor->connections.most_open;
    double idle = (double)supervisor->idle_ns / supervisor->observation->duration_ns;
    if (clients == 0)
        history_doubt(history,
                      (HistoryDoubt){DOUBT_HURRIED, .size = share_of_work(
                                                        history, (double)supervisor->hurried_ns)});
    else if (idle > 0.5)
        warnings_add_doubt(warnings,
                           "its load left the server idle for %.0f%% of the time, so its threads "
                           "seldom worked together; "
                           "give it more clients than CPUs, which do not pause.",
                           100 * idle);
    else if (clients < supervisor->wanted.cpus)
        warnings_add(warnings,
                     "The load had only %u connection%s, which may not keep more CPUs than that "
                     "busy. Give it "
                     "more connections than CPUs.",
                     clients, plural(clients));
    if (supervisor->unwatched)
        warnings_add_doubt(warnings, "a process ran unwatched, since %s.", supervisor->unwatched);
    if (supervisor->has_left_processes)
        warnings_add_doubt(warnings,
                           "the command left processes running, whose later work is not recorded; "
                           "keep a daemon in the foreground, and have a script wait for its jobs.");
    if (supervisor->has_real_cpu_files)
        warnings_add_doubt(
            warnings,
            "the program read files that showed this machine's CPUs, and not the %u that it was "
            "told of; set TMPDIR to a folder with room and a short path.",
            supervisor->wanted.cpus);
}

static void close_window(Supervisor *supervisor) {
    Observation *observation = supervisor->observation;
    FOR_EACH_TRACED(thread, supervisor)
    if (thread->state != THREAD_DEAD)
        events_cut_off(supervisor, thread);
    supervisor->history->starts_late = supervisor->wanted.delay_ns > 0;
    supervisor->history->is_in_step = true;
    supervisor->history->unit_ns = observation->facts.work_ns = 1;
    observation->duration_ns = (double)(real_now() - supervisor->began_at);
    observation->facts.wakes_in_user_space = supervisor->has_go;
    supervisor->child.has_outlived_window =
        !supervisor->child.has_ended && !supervisor->child.interrupting_signal;
    observation->facts.end = child_end(&supervisor->child);
    add_doubts(supervisor);
    supervisor->is_in_step = false;
    clock_keep_pace(supervisor);
    nudger_stop(&supervisor->nudger);
    move_all_to(supervisor, &supervisor->real_cpus);
}

/* The shortest turns on the CPU let the supervisor's timer take that from the program at once. */
void supervisor_record(Supervisor *supervisor) {
    enum { OWN_TURN_NS = 100 * MICROSECOND };
    const Supervision *wanted = &supervisor->wanted;
    long usual_slack_ns = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, 1L);
    Scheduling usual = host_set_turn(OWN_TURN_NS);
    if (wanted->delay_ns == 0 ||
        run_until(supervisor, supervisor->child.began_ns + (uint64_t)wanted->delay_ns)) {
        open_window(supervisor);
        run_until(supervisor,
                  wanted->duration_ns > 0 ? real_now() + (uint64_t)wanted->duration_ns : NO_END);
        close_window(supervisor);
    }
    host_restore_turn(usual);
    prctl(PR_SET_TIMERSLACK, usual_slack_ns);
    supervisor->observation = NULL;
    supervisor->history = NULL;
}

void supervisor_finish(Supervisor *supervisor) {
    run_until(supervisor, NO_END);
    let_go_of(supervisor, NULL, NULL);
    for (uint64_t end = real_now() + SECOND; has_threads(supervisor) && real_now() < end;)
        turns_run_freely(supervisor, real_now() + MILLISECOND);
}

const Child *supervisor_child(const Supervisor *supervisor) {
    return &supervisor->child;
}

bool supervisor_left_processes(const Supervisor *supervisor) {
    return supervisor->has_left_processes;
}

void supervisor_free(Supervisor *supervisor) {
    FOR_EACH_TRACED(thread, supervisor)
    thread->state = THREAD_DEAD;
    threads_free_dead(supervisor);
    pretence_remove(supervisor->pretence_folder);
    child_free(&supervisor->child);
    implant_free(supervisor->implant);
    sampler_close(supervisor->sampler);
    number_map_free(&supervisor->connections.listening);
    holds_free(supervisor->holds);
    free(supervisor->resting.items);
    free(supervisor->cpu_free);
    free(supervisor);
}
