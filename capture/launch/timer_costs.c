/* A signal handler sets a timer and returns. On a virtual machine that takes several microseconds,
 * which a short delay has to allow for, or the thread would get nowhere between its signals. */
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "capture/arch/clocks.h"
#include "capture/launch/cost_loops.h"

enum { SIGNALS = 21, FIRST_DELAY_NS = 30000, LONGEST_DELAY_NS = 1000000 };

static timer_t timer;
static volatile long delay_ns;
static volatile sig_atomic_t signal_count;

static void set_timer_again(int number) {
    (void)number;
    if (++signal_count <= SIGNALS)
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = delay_ns}, NULL);
}

/* For how long the thread runs until the next signal, and for how long it is then away. */
static void run_until_signal(double *ran_ns, double *away_ns) {
    sig_atomic_t seen = signal_count;
    uint64_t first = clock_ns(CLOCK_MONOTONIC);
    uint64_t last = first;
    for (uint64_t now = first; signal_count == seen && seen <= SIGNALS;
         now = clock_ns(CLOCK_MONOTONIC))
        last = now;
    *ran_ns = (double)(last - first);
    *away_ns = (double)(clock_ns(CLOCK_MONOTONIC) - last);
}

static TimerCosts time_signals(void) {
    double ran_ns[SIGNALS];
    double away_ns[SIGNALS];
    signal_count = 0;
    set_timer_again(0);
    for (size_t i = 0; i < SIGNALS; i++)
        run_until_signal(&ran_ns[i], &away_ns[i]);
    sort_times(ran_ns, SIGNALS);
    sort_times(away_ns, SIGNALS);
    return (TimerCosts){fmax((double)delay_ns - ran_ns[SIGNALS / 2], 0), away_ns[SIGNALS / 2]};
}

/* Signals that come back to back show nothing, so the delay grows until it is well beyond the lead.
 */
static TimerCosts time_signals_apart(void) {
    for (delay_ns = FIRST_DELAY_NS;; delay_ns *= 2) {
        TimerCosts costs = time_signals();
        if (costs.lead_ns < 0.7 * (double)delay_ns || delay_ns > LONGEST_DELAY_NS)
            return costs;
    }
}

TimerCosts calibrate_timer(void) {
    struct sigevent event = {
        .sigev_signo = SIGRTMIN, .sigev_notify = SIGEV_THREAD_ID, ._sigev_un._tid = gettid()};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        return (TimerCosts){0};
    struct sigaction old_action;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = set_timer_again}, &old_action);
    sigset_t own;
    sigset_t old_mask;
    sigemptyset(&own);
    sigaddset(&own, SIGRTMIN);
    pthread_sigmask(SIG_UNBLOCK, &own, &old_mask);

    TimerCosts costs = time_signals_apart();

    timer_delete(timer);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    sigaction(SIGRTMIN, &old_action, NULL);
    return costs;
}
