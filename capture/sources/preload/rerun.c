#include "capture/sources/preload/rerun.h"

#include <math.h>

#include "capture/launch/host.h"

#define NOT_MEASURED "--check: nothing was measured, since "

/* Shorter runs are mostly the start of a process. */
static const double SHORTEST_RUN_NS = 2e7;

const char *rerun_obstacle(const Rerun *rerun) {
    if (command_has_failed(rerun->end))
        return "the command failed";
    return rerun->has_left_processes ? "the command left processes running"
                                     : same_input_obstacle(rerun->input);
}

WatchOptions rerun_options(const Rerun *rerun) {
    return (WatchOptions){rerun->command, WATCH_PRETEND, .told_cpus = rerun->told_cpus,
                          .discards_output = true, .input = rerun->input};
}

uint32_t rerun_cpus(uint32_t told_cpus) {
    uint32_t usable = host_usable_cpu_count();
    return told_cpus && told_cpus < usable ? told_cpus : usable;
}

static bool time_on(Rerun *rerun, uint32_t cpus, double *ns, Error *error) {
    const char *obstacle = rerun_obstacle(rerun);
    if (obstacle)
        return FAIL(error, ERROR_INPUT, NOT_MEASURED "%s.", obstacle);
    WatchOptions options = rerun_options(rerun);
    options.cpus = cpus;
    Watch watch;
    if (!watch_start(&watch, options, error))
        return false;
    watch_wait(&watch, INFINITY);
    *ns = (double)(watch.child.ended_ns - watch.child.began_ns);
    CommandEnd end = rerun->end = child_end(&watch.child);
    watch_free(&watch);
    if (end.how == ENDING_INTERRUPTED)
        return FAIL(error, ERROR_INPUT, NOT_MEASURED "it was interrupted.");
    return !command_has_failed(end) ||
           FAIL(error, ERROR_INPUT,
                NOT_MEASURED "the command ended with status %d when it was run again. It must do "
                             "the same each time.",
                (int)end.status);
}

bool rerun_for_speedup(Rerun *rerun, double *speedup, Error *error) {
    double on_one = 0;
    double on_several = 0;
    if (!time_on(rerun, 1, &on_one, error) ||
        !time_on(rerun, rerun_cpus(rerun->told_cpus), &on_several, error))
        return false;
    *speedup = on_one / on_several;
    return on_one >= SHORTEST_RUN_NS ||
           FAIL(error, ERROR_INPUT,
                NOT_MEASURED "the command took only %.1f ms when it was run again.", on_one / 1e6);
}
