#include "capture/rerun.h"

#include <math.h>
#include <unistd.h>

uint32_t rerun_cpus(const Rerun *rerun) {
    uint32_t available = watch_available_cpus();
    return rerun->told_cpus && rerun->told_cpus < available ? rerun->told_cpus : available;
}

static bool time_on(const Rerun *rerun, uint32_t cpus, double *ns, Error *error) {
    if (rerun->input_offset >= 0)
        lseek(STDIN_FILENO, rerun->input_offset, SEEK_SET);
    WatchOptions options = {rerun->command, WATCH_PRETEND, cpus,
                            rerun->told_cpus ? rerun->told_cpus : watch_available_cpus(),
                            .discards_output = true};
    Watch watch;
    if (!watch_start(&watch, options, error))
        return false;
    watch_wait(&watch, INFINITY);
    *ns = (double)(watch.ended_ns - watch.began_ns);
    int status = watch.status;
    watch_free(&watch);
    return status == rerun->status ||
           FAIL(
               error, ERROR_INPUT,
               "--check: nothing was measured, since the command ended with status %d, and with %d "
               "when it was recorded. It must do the same each time that it is run.",
               status, rerun->status);
}

/* Shorter runs are mostly the start of a process. */
static const double SHORTEST_RUN_NS = 2e7;

bool rerun_for_speedup(const Rerun *rerun, double *speedup, Error *error) {
    double on_one = 0;
    double on_several = 0;
    if (!time_on(rerun, 1, &on_one, error) ||
        !time_on(rerun, rerun_cpus(rerun), &on_several, error))
        return false;
    *speedup = on_one / on_several;
    return on_one >= SHORTEST_RUN_NS ||
           FAIL(
               error, ERROR_INPUT,
               "--check: nothing was measured, since the command took only %.1f ms when it was run "
               "again.%s",
               on_one / 1e6,
               rerun->input_offset < 0 ? " If it reads standard input, give it a file there." : "");
}
