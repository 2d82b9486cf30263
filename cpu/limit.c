#include "cpu/limit.h"

#include <string.h>

#include "cpu/replay.h"
#include "cpu/routines.h"
#include "results/lock_overhead.h"
#include "sim/flow.h"

double limit_vacancy(const Simulation *sim) {
    const Vacancy *vacancy = &sim->vacancy;
    return vacancy->total +
           (double)(sim->cpu_count - vacancy->taken_cpus) * (double)(sim->now - vacancy->since);
}

/* Misra and Gries's summary: a thread with over a quarter of all the weight is sure to be kept. */
static void suspect(Suspects *suspects, uint32_t thread, double weight) {
    size_t lightest = 0;
    for (size_t i = 0; i < SUSPECT_COUNT; i++) {
        if (suspects->threads[i] == thread) {
            suspects->weights[i] += weight;
            return;
        }
        lightest = suspects->weights[i] < suspects->weights[lightest] ? i : lightest;
    }
    double common = fmin(weight, suspects->weights[lightest]);
    for (size_t i = 0; i < SUSPECT_COUNT; i++)
        suspects->weights[i] -= common;
    if (weight > common) {
        suspects->threads[lightest] = thread;
        suspects->weights[lightest] = weight - common;
    }
}

static void weigh(const Simulation *sim, Thread *thread) {
    CriticalPath *path = &thread->path;
    double weight = limit_vacancy(sim) - path->vacancy_seen;
    if (weight <= 0)
        return;
    path->vacancy_seen += weight;
    path->weights[path->state] += weight;
    if (path->state != STRETCH_AWAITS_LOCK)
        suspect(path->state == STRETCH_RUNS ? &path->runners : &path->sleepers, thread->number,
                weight);
}

void limit_note_switch(Simulation *sim, Thread *leaving, Thread *coming) {
    Vacancy *vacancy = &sim->vacancy;
    if (sim->routines)
        routines_note_switch(sim, leaving, coming);
    vacancy->total = limit_vacancy(sim);
    vacancy->since = sim->now;
    vacancy->taken_cpus += (uint32_t)((coming != NULL) - (leaving != NULL));
    if (leaving) {
        weigh(sim, leaving);
        leaving->path.state = leaving->is_asleep ? STRETCH_AWAITS_LOCK : leaving->path.state;
        leaving->last_burst = sim->now - leaving->switched_at;
        leaving->time_on_cpus += leaving->last_burst;
        leaving->switched_at = sim->now;
    }
    if (coming) {
        weigh(sim, coming);
        coming->path.state = STRETCH_RUNS;
        coming->switched_at = sim->now;
    }
}

void limit_note_wake(Simulation *sim, Thread *waker, Thread *woken) {
    weigh(sim, waker);
    woken->path = waker->path;
    sim->vacancy.plain_wakes += !woken->spins_on_event;
}

void limit_note_timer(Simulation *sim, Thread *sleeper) {
    weigh(sim, sleeper);
    sleeper->path.state = STRETCH_BLOCKED;
    sim->vacancy.plain_wakes++;
}

static Ticks time_on_cpus(const Simulation *sim, const Thread *thread) {
    return thread->time_on_cpus +
           (thread->contender.is_on_cpu ? sim->now - thread->switched_at : 0);
}

void limit_reset(Simulation *sim) {
    sim->vacancy.plain_wakes = 0;
    for (Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++) {
        thread->path =
            (CriticalPath){.state = thread->path.state, .vacancy_seen = limit_vacancy(sim)};
        thread->time_on_cpus -= time_on_cpus(sim, thread);
    }
}

/* A run that ends has one critical path. Threads that loop each have their own. */
static bool ends_critical_path(const Simulation *sim, const Thread *thread) {
    if (thread->group->is_background || thread->awaited)
        return false;
    return thread->stage != STAGE_FINISHED || thread->switched_at == sim->now;
}

static CriticalPath mean_path(Simulation *sim) {
    CriticalPath mean = {0};
    double count = 0;
    for (Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++) {
        if (!ends_critical_path(sim, thread))
            continue;
        weigh(sim, thread);
        count++;
        const CriticalPath *path = &thread->path;
        for (size_t state = 0; state < STRETCH_COUNT; state++)
            mean.weights[state] += (path->weights[state] - mean.weights[state]) / count;
        for (size_t i = 0; i < SUSPECT_COUNT; i++) {
            suspect(&mean.runners, path->runners.threads[i], path->runners.weights[i]);
            suspect(&mean.sleepers, path->sleepers.threads[i], path->sleepers.weights[i]);
        }
    }
    return mean;
}

static const Thread *prime_suspect(const Simulation *sim, const Suspects *suspects) {
    size_t heaviest = 0;
    for (size_t i = 1; i < SUSPECT_COUNT; i++)
        heaviest = suspects->weights[i] > suspects->weights[heaviest] ? i : heaviest;
    return &sim->threads[suspects->threads[heaviest]];
}

static Limit blame_thread(const Simulation *sim, LimitCause cause, const Suspects *suspects) {
    const Thread *thread = prime_suspect(sim, suspects);
    const RecordedThread *original = replay_original(thread);
    return (Limit){LIMIT_CAUSES[cause], original ? original->name : thread->group->name,
                   .where = original && cause == LIMIT_THREAD ? original->busiest : NULL};
}

/* The threads that are on a CPU for nearly that long, or longer. */
static uint32_t count_peers(const Simulation *sim, double time) {
    uint32_t peers = 0;
    for (const Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++)
        peers += (double)time_on_cpus(sim, thread) >= 0.7 * time;
    return peers;
}

/* If it is one of many like workers, CPUs are idle beside it mostly because the others wait. */
static double share_to_blame(const Simulation *sim, const Thread *runner) {
    uint32_t peers = count_peers(sim, (double)time_on_cpus(sim, runner));
    return peers > 2 && peers >= NEARLY_LINEAR * sim->cpu_count ? 0.25 : 1;
}

/* Where one thread stands out, the path still runs through the workers for a while. That time
 * counts at the workers' own, lower share. */
static double running_to_blame(const Simulation *sim, const CriticalPath *path) {
    const Suspects *runners = &path->runners;
    double share = share_to_blame(sim, prime_suspect(sim, runners));
    double blamed = share * path->weights[STRETCH_RUNS];
    for (size_t i = 0; i < SUSPECT_COUNT; i++)
        blamed -= runners->weights[i] *
                  fmax(share - share_to_blame(sim, &sim->threads[runners->threads[i]]), 0);
    return fmax(blamed, 0) / TICKS_PER_STEP;
}

/* A lock that nobody waits for may still cost, by the moves of its cache line. */
static double cost_of(const Simulation *sim, const LockResult *row) {
    double stalls = row->counters.wait_total + sim->stalls_under[row - sim->run->locks];
    return row->sharing ? stalls : stalls + lock_overhead(row, &sim->model->machine);
}

/* A lock or a line; NULL if none costs anything. */
static const LockResult *costliest_row(const Simulation *sim) {
    const LockResult *costliest = NULL;
    double most = 0;
    for (const LockResult *row = sim->run->locks; row < sim->run->locks + sim->run->lock_count;
         row++) {
        costliest = cost_of(sim, row) > most ? row : costliest;
        most = fmax(cost_of(sim, row), most);
    }
    return costliest;
}

/* Whether the threads that work are all about as busy as they can be, and simply few. Otherwise
 * one stands out, and the others wait for it. */
static bool has_too_few_threads(const Simulation *sim) {
    const Thread *end = sim->threads + sim->thread_count;
    double total = 0;
    double most = 0;
    for (const Thread *thread = sim->threads; thread < end; thread++) {
        total += (double)time_on_cpus(sim, thread);
        most = fmax(most, (double)time_on_cpus(sim, thread));
    }
    uint32_t busy = 0;
    for (const Thread *thread = sim->threads; thread < end; thread++)
        busy += (double)time_on_cpus(sim, thread) >= 0.1 * total / sim->thread_count;
    bool are_peers_busy =
        count_peers(sim, most) > 1 && most >= 0.6 * (double)(sim->now - sim->measurement.began);
    return most >= 0.98 * total || (are_peers_busy && busy < NEARLY_LINEAR * sim->cpu_count);
}

/* As it does when a semaphore lets only a few run. Threads that keep most CPUs busy are enough. */
static bool passes_through_many_threads(const Simulation *sim, const CriticalPath *path) {
    double heaviest = 0;
    for (size_t i = 0; i < SUSPECT_COUNT; i++)
        heaviest = fmax(heaviest, path->runners.weights[i]);
    double own = (double)time_on_cpus(sim, prime_suspect(sim, &path->runners));
    bool is_like_others = count_peers(sim, own) > 2 && count_peers(sim, 2 * own) == 0;
    bool fills_cpus = count_peers(sim, own) >= NEARLY_LINEAR * sim->cpu_count &&
                      own >= 0.6 * (double)(sim->now - sim->measurement.began);
    return model_runs_to_end(sim->model) && !fills_cpus &&
           heaviest < (is_like_others ? 0.6 : 0.05) * path->weights[STRETCH_RUNS];
}

/* The steps that went on locks and lines while a CPU was busy. */
static double paid_for_locks(const Simulation *sim) {
    const Machine *machine = &sim->model->machine;
    double wakes = (double)sim->vacancy.plain_wakes *
                   steps_from_ticks(machine->wake_cost + machine->context_switch) /
                   sim->model->sample_factor;
    return sim->run->cpu_time[ACTIVITY_SPIN] +
           fmax(sim->run->cpu_time[ACTIVITY_OVERHEAD] - wakes, 0);
}

static bool runs_alone(const Simulation *sim, const RoutineUse *use) {
    return use->vacancy >= (0.9 * sim->cpu_count - 1) * use->span &&
           use->seconds <= 1.5 * use->span;
}

/* A runtime may move serial work from thread to thread, so that only its routine stands out. NULL
 * unless those that run nearly alone leave most of the CPUs' idle time, and other work is parallel.
 */
static const char *lone_routine(const Simulation *sim) {
    const Run *run = sim->run;
    const RoutineUse *worst = NULL;
    double lone = 0;
    double lone_seconds = 0;
    double idle = routines_seconds(sim, limit_vacancy(sim));
    for (const RoutineUse *use = run->routines; use < run->routines + run->routine_count; use++) {
        if (!runs_alone(sim, use))
            continue;
        lone += use->vacancy;
        lone_seconds += use->seconds;
        worst = !worst || use->vacancy > worst->vacancy ? use : worst;
    }
    double work = routines_seconds(sim, run->cpu_time[ACTIVITY_WORK] * TICKS_PER_STEP);
    double elapsed = routines_seconds(sim, (double)(sim->now - sim->measurement.began));
    bool has_parallel_work = lone_seconds < 0.7 * work && work > 1.1 * elapsed;
    return worst && 2 * lone > idle && has_parallel_work ? worst->routine.name : NULL;
}

/* The longest that runs alone for a fifth of the time, in a run that is otherwise parallel. */
static const char *serial_phase(const Simulation *sim) {
    const Run *run = sim->run;
    const char *longest = NULL;
    double span = routines_seconds(sim, (double)(sim->now - sim->measurement.began)) / 5;
    for (const RoutineUse *use = run->routines; use < run->routines + run->routine_count; use++) {
        if (runs_alone(sim, use) && use->span > span) {
            longest = use->routine.name;
            span = use->span;
        }
    }
    return run->cpu_time[ACTIVITY_WORK] >= 2 * run->elapsed ? longest : NULL;
}

/* Its pauses are too short for samples to show whole, so a third of the idle time is enough. */
static bool is_held_back_by_collector(const Simulation *sim) {
    for (size_t i = 0; i < sim->run->routine_count; i++)
        if (strcmp(sim->run->routines[i].routine.name, COLLECTOR_ROUTINE) == 0)
            return 3 * sim->run->routines[i].vacancy > routines_seconds(sim, limit_vacancy(sim));
    return false;
}

static Limit blame_running(const Simulation *sim, const CriticalPath *path) {
    const Limit too_few = {.cause = LIMIT_CAUSES[LIMIT_TOO_FEW_THREADS],
                           .where = serial_phase(sim)};
    Limit limit = blame_thread(sim, LIMIT_THREAD, &path->runners);
    if (has_too_few_threads(sim))
        return too_few;
    const char *routine = lone_routine(sim);
    if (routine && (!limit.where || strncmp(routine, limit.where, strlen(limit.where)) != 0))
        limit.where = routine;
    return !routine && passes_through_many_threads(sim, path) ? too_few : limit;
}

/* From the weights of the three causes. */
static Limit name_limit(const Simulation *sim, const CriticalPath *path, double running,
                        double locked, double blocked) {
    const LockResult *row = costliest_row(sim);
    if (locked >= fmax(running, blocked) && row)
        return (Limit){LIMIT_CAUSES[row->sharing ? LIMIT_LINE : LIMIT_LOCK], .name = row->name};
    if (is_held_back_by_collector(sim))
        return (Limit){LIMIT_CAUSES[LIMIT_THREAD],
                       blame_thread(sim, LIMIT_THREAD, &path->runners).name,
                       .where = COLLECTOR_ROUTINE};
    if (blocked > running)
        return blame_thread(sim, LIMIT_BLOCKING, &path->sleepers);
    return blame_running(sim, path);
}

Limit limit_find(Simulation *sim) {
    const Run *run = sim->run;
    double capacity = run->elapsed * run->cpus;
    const char *busiest_stream = pace_collect(sim);
    double stalled = sim->pace.memory_stalls / TICKS_PER_STEP;
    if (run->cpu_time[ACTIVITY_WORK] - stalled >= 0.9 * capacity)
        return (Limit){.cause = LIMIT_CAUSES[LIMIT_NONE]};
    CriticalPath path = mean_path(sim);
    double paid = paid_for_locks(sim);
    double paid_share = paid > 0 ? paid / (capacity - run->cpu_time[ACTIVITY_IDLE]) : 0;
    double running = path.weights[STRETCH_RUNS] / TICKS_PER_STEP;
    double blocked = path.weights[STRETCH_BLOCKED] / TICKS_PER_STEP;
    double locked =
        path.weights[STRETCH_AWAITS_LOCK] / TICKS_PER_STEP + paid + running * paid_share;
    running = (1 - paid_share) * running_to_blame(sim, &path);
    if (stalled > 0 && passes_through_many_threads(sim, &path)) { /* they wait for the slowest */
        double stalled_share = stalled / run->cpu_time[ACTIVITY_WORK];
        stalled += running * stalled_share;
        running *= 1 - stalled_share;
    }
    Limit limit = stalled > fmax(locked, fmax(running, blocked))
                      ? (Limit){LIMIT_CAUSES[LIMIT_MEMORY], .where = busiest_stream}
                      : name_limit(sim, &path, running, locked, blocked);
    limit.runner = blame_thread(sim, LIMIT_THREAD, &path.runners).name;
    double all = running + locked + blocked + stalled;
    if (all > 0) {
        limit.memory = stalled / all;
        limit.serial_work = running / all;
        limit.locks = locked / all;
        limit.blocking = blocked / all;
    }
    return limit;
}
