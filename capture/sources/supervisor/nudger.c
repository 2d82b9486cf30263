#include "capture/sources/supervisor/nudger.h"

#include <sys/timerfd.h>
#include <unistd.h>

enum { PERIOD_NS = 80000 };

static void *wake_when_told(void *argument) {
    const Nudger *nudger = argument;
    while (read(nudger->timer, &(uint64_t){0}, sizeof(uint64_t)) > 0)
        continue;
    return NULL;
}

void nudger_start(Nudger *nudger) {
    nudger->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (nudger->timer >= 0 && pthread_create(&nudger->thread, NULL, wake_when_told, nudger) != 0) {
        close(nudger->timer);
        nudger->timer = -1;
    }
}

void nudger_set(const Nudger *nudger, uint64_t from) {
    struct itimerspec times = {{.tv_nsec = PERIOD_NS},
                               {(time_t)(from / 1000000000), (long)(from % 1000000000)}};
    timerfd_settime(nudger->timer, TFD_TIMER_ABSTIME, &times, NULL);
}

void nudger_stop(Nudger *nudger) {
    if (nudger->timer < 0)
        return;
    pthread_cancel(nudger->thread);
    pthread_join(nudger->thread, NULL);
    close(nudger->timer);
}
