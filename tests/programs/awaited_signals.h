/* A first thread that sleeps until the process gets a signal, while the others are busy. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/programs/behaviour.h"

static atomic_bool has_signalled, has_had_signals;

/* One in two hundred meets a tick at the wrong moment. Left to Linux, one in nine would stray. */
enum { AWAITED_SIGNALS = 100, MOST_STRAYS = 7 };

static inline void take_awaited_signal(int number) {
    (void)number;
    static atomic_int strays;
    if (gettid() != getpid() && ++strays > MOST_STRAYS)
        _exit(1);
    has_signalled = true;
}

static inline void *keep_busy(void *unused) {
    while (!has_had_signals)
        continue;
    return unused;
}

static inline void awaits_signals(void) {
    enum { BUSY_THREADS = 6 };
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = take_awaited_signal}, NULL);
    pthread_t busy[BUSY_THREADS];
    for (int i = 0; i < BUSY_THREADS; i++)
        busy[i] = start(keep_busy, NULL);
    for (int i = 0; i < AWAITED_SIGNALS; i++) {
        has_signalled = false;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
        while (!has_signalled)
            usleep(50000);
    }
    has_had_signals = true;
    for (int i = 0; i < BUSY_THREADS; i++)
        pthread_join(busy[i], NULL);
}
