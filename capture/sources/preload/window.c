#include "capture/sources/preload/window.h"

#include <math.h>

#include "capture/launch/release.h"
#include "capture/sources/preload/outside.h"

static double charged_ns(const Watch *watch) {
    double ended_ns = watch->child.has_ended ? (double)cpu_ns_in(&watch->child.usage) : 0;
    return ended_ns + cpu_ns_of_living(watch->shared, watch->child.has_ended ? 0 : watch->child.id,
                                       &(uint32_t){0});
}

/* The library measures its own cost first, in a window of its own. Returns false if the command
 * ends. */
static bool wait_to_open(Watch *watch, double delay_ns) {
    enum { STEP_NS = 1000000 };
    bool has_ended = watch_wait(watch, delay_ns);
    while (!has_ended && watch->shared->image_count > 0 && watch->shared->event_cost == 0 &&
           child_age_ns(&watch->child) < delay_ns + 1e9)
        has_ended = watch_wait(watch, child_age_ns(&watch->child) + STEP_NS);
    return !has_ended;
}

/* Each thread's first work is what it does from this sample on. */
static void open_window(Watch *watch) {
    Shared *shared = watch->shared;
    shared->threads_before_window = shared->thread_count;
    sample_threads(shared);
    for (Lane *lane = &shared->lanes[1]; lane <= &shared->lanes[shared->lane_count]; lane++)
        if (lane->thread <= shared->threads_before_window)
            lane->clock.base_ns = lane_sample_ns(lane);
    watch->window_began_ns = watch->next_sample_ns = child_age_ns(&watch->child);
    shared->window = WINDOW_OPEN;
}

/* What runs on, a server or a daemon, has no more need to be slowed. */
static void give_cpus_back(Watch *watch) {
    Shared *shared = watch->shared;
    if (!atomic_exchange(&shared->is_confined, false))
        return;
    NumberMap processes = living_processes(shared, watch->child.has_ended ? 0 : watch->child.id);
    release_from_cpu(&processes, &shared->one_cpu, &shared->real_cpus);
    number_map_free(&processes);
}

static void close_window(Watch *watch) {
    Shared *shared = watch->shared;
    shared->last_thread_in_window = shared->window == WINDOW_OPEN ? shared->thread_count : 0;
    if (shared->window != WINDOW_OVERFLOWED)
        shared->window = WINDOW_CLOSED;
    sample_threads(shared);
    for (uint32_t image = shared->image_count; watch->child.has_ended && image > 0; image--)
        if (shared->images[image].process == watch->child.id)
            shared->images[image].cpu_ns_when_reaped = cpu_ns_in(&watch->child.usage);
    watch->child.has_outlived_window = !watch->child.has_ended && !watch->child.interrupting_signal;
}

/* A helper that ends with its parent, as Python's do, needs a moment to notice. A job that has just
 * been forked needs one to begin. */
static void watch_leftovers(const Shared *shared, RecordedWindow *window) {
    enum { STEP_NS = 5000000, STEPS_TO_BEGIN = 40, STEPS_TO_END = 200 };
    bool may_begin = shared->threads_started < shared->thread_count;
    double first_ns = cpu_ns_of_living(shared, 0, &window->left_running);
    for (int step = 0;
         step < (window->left_running > 0 ? STEPS_TO_END : STEPS_TO_BEGIN * may_begin); step++) {
        nanosleep(&(struct timespec){.tv_nsec = STEP_NS}, NULL);
        window->later_ns =
            fmax(window->later_ns, cpu_ns_of_living(shared, 0, &window->left_running) - first_ns);
    }
}

RecordedWindow record_window(Watch *watch, double delay_ns, double duration_ns) {
    RecordedWindow window = {.starts_late = delay_ns > 0};
    if (window.starts_late && !wait_to_open(watch, delay_ns)) {
        close_window(watch);
        give_cpus_back(watch);
        return window;
    }
    double charged_before_ns = window.starts_late ? charged_ns(watch) : 0;
    if (window.starts_late)
        open_window(watch);
    watch_wait(watch, duration_ns > 0 ? watch->window_began_ns + duration_ns : INFINITY);
    window.recorded_ns = child_age_ns(&watch->child) - watch->window_began_ns;
    close_window(watch);
    window.charged_ns = charged_ns(watch) - charged_before_ns;
    if (watch->child.has_ended)
        watch_leftovers(watch->shared, &window);
    give_cpus_back(watch);
    return window;
}
