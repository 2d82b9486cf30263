#include "cpu/watchdog.h"

#include "cpu/deadlock.h"
#include "cpu/measure.h"

/* A look visits every thread, so looks are spaced to cost well under 1% of the run. */
enum { EVENTS_PER_LOOK = 1 << 16, EVENTS_PER_THREAD = 256, MOST_EVENTS_IN_VAIN = 50000000 };

/* Changes whenever a thread whose transactions count executes an op. */
static uint64_t position_of_foreground(const Simulation *sim) {
    uint64_t position = measure_commits(sim);
    for (const Thread *thread = sim->threads; thread < sim->threads + sim->thread_count; thread++) {
        if (!thread->counted_flags)
            continue;
        position = scramble(position + (uint64_t)(thread->next_op - thread->ops));
        for (const uint32_t *rounds = thread->rounds; rounds < thread->rounds_end; rounds++)
            position = scramble(position + *rounds);
    }
    return position;
}

/* Whether a measured thread only needs time to pass, while the background makes the events. */
static bool is_foreground_underway(const Simulation *sim) {
    if (sim->unfinished == sim->thread_count)
        return false;
    for (size_t i = 0; i < timers_count(&sim->timers); i++) {
        const Timer *timer = timers_at(&sim->timers, i);
        bool ends_wait = timer->kind == TIMER_IO || timer->kind == TIMER_SLEEP;
        if (ends_wait && sim->threads[timer->subject].counted_flags)
            return true;
    }
    for (const Cpu *cpu = sim->cpus; cpu < sim->cpus + sim->cpu_count; cpu++)
        if (cpu->activity == ACTIVITY_WORK && cpu->running->counted_flags)
            return true;
    return false;
}

static bool is_stuck(Simulation *sim) {
    Watchdog *watchdog = &sim->watchdog;
    uint64_t position = position_of_foreground(sim);
    bool has_time_passed = sim->now > watchdog->last_look;
    watchdog->last_look = sim->now;
    if (position != watchdog->position || (has_time_passed && is_foreground_underway(sim))) {
        watchdog->position = position;
        watchdog->events_at_last_move = watchdog->events;
    }
    if (watchdog->events - watchdog->events_at_last_move < MOST_EVENTS_IN_VAIN)
        return false;
    error_set(sim->error, ERROR_INPUT,
              "workload: the run cannot finish: %d events passed in which no measured thread "
              "advanced; look for a wait that nothing ends, a background thread that takes no "
              "time, or a tiny scheduler.quantum",
              MOST_EVENTS_IN_VAIN);
    deadlock_list_waiters(sim);
    return true;
}

void watchdog_count(Simulation *sim, uint32_t events) {
    Watchdog *watchdog = &sim->watchdog;
    watchdog->events += events;
    if (watchdog->events < watchdog->next_look || sim->has_stopped)
        return;
    watchdog->next_look = watchdog->events + EVENTS_PER_LOOK +
                          (uint64_t)EVENTS_PER_THREAD * (sim->thread_count + sim->cpu_count);
    if (deadlock_find(sim) || is_stuck(sim))
        simulation_stop(sim);
}
