/* Measures what recording adds to the work that it records, so that this can be taken off again. */
#include <pthread.h>
#include <signal.h>

#include "capture/sources/preload/library/recorder.h"

enum { PROBE_CALLS = 64, PROBE_ROUNDS = 61 };

static uint32_t median(uint32_t values[PROBE_ROUNDS]) {
    for (size_t i = 1; i < PROBE_ROUNDS; i++) {
        for (size_t k = i; k > 0 && values[k] < values[k - 1]; k--) {
            uint32_t smaller = values[k];
            values[k] = values[k - 1];
            values[k - 1] = smaller;
        }
    }
    return values[PROBE_ROUNDS / 2];
}

/* Records bare calls into a scratch log, so that all the work that they show is cost. An event's
 * includes the lock itself, which the simulated machine charges again. */
static void measure_in_scratch_lane(void) {
    static pthread_mutex_t probe;
    static LogEntry events[3 * PROBE_CALLS];
    static Lane scratch;
    static const uint32_t no_switches;
    uint32_t event_costs[PROBE_ROUNDS];
    uint32_t pause_costs[PROBE_ROUNDS];
    Lane *own = this_thread.lane;
    /* This is the first process. If the window is delayed, smpsim waits for the cost before it
     * opens. */
    bool is_early = atomic_compare_exchange_strong(&shared->window, &(WindowState){WINDOW_NOT_YET},
                                                   WINDOW_OPEN);
    scratch.logged_thread = scratch.thread = own->thread;
    this_thread.lane = &scratch;
    for (size_t round = 0; round < PROBE_ROUNDS; round++) {
        scratch.clock =
            (ThreadClock){clock_ticks(), UINT32_MAX, .switches = &no_switches, .is_running = true};
        scratch.next = scratch.end = events;
        for (size_t i = 0; i < PROBE_CALLS; i++)
            pthread_mutex_init(&probe, NULL);
        pause_costs[round] = (uint32_t)(scratch.clock.work / PROBE_CALLS);

        scratch.clock.work = 0;
        scratch.end = events + COUNT_OF(events);
        for (size_t i = 0; i < PROBE_CALLS; i++) {
            pthread_mutex_lock(&probe);
            pthread_mutex_unlock(&probe);
        }
        uint64_t sum = 0;
        for (const LogEntry *entry = events; entry < scratch.next; entry++)
            sum += entry->work;
        event_costs[round] = (uint32_t)(sum / PROBE_CALLS / 2);
    }
    this_thread.lane = own;
    if (is_early)
        atomic_compare_exchange_strong(&shared->window, &(WindowState){WINDOW_OPEN},
                                       WINDOW_NOT_YET);
    shared->pause_cost = median(pause_costs);
    shared->event_cost =
        median(event_costs) | 1; /* never 0, which says that it is not measured yet */
}

/* A tick or a handler would log in the scratch lane, which has no chunks to grow into. */
void recorder_measure_own_cost(void) {
    uint64_t mask = UINT64_MAX;
    RAW_CALL(rt_sigprocmask, SIG_SETMASK, &mask, &mask, sizeof mask);
    measure_in_scratch_lane();
    RAW_CALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
