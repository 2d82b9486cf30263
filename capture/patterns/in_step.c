/* Makes sense of threads that ran in step. Each wake-up there has a serial number, which its signal
 * and the end of its wait share. */
#include "capture/patterns/passes.h"

/* With no more work than this, a thread has only looked whether there is any. */
static const double LONGEST_LOOK_NS = 100e3;

void link_wakes_in_step(History *history) {
    size_t count = 0;
    const Event *last;
    FOR_EACH_THREAD (thread, history)
        FOR_EACH_EVENT (last, history, thread)
            count = last->type == EVENT_SIGNAL && last->detail >= count ? last->detail + 1 : count;
    Moment *signals = calloc(count + 1, sizeof *signals);
    history->has_failed |= !signals;
    if (!signals)
        return;
    Event *event;
    FOR_EACH_THREAD (thread, history)
        FOR_EACH_EVENT (event, history, thread)
            if (event->type == EVENT_SIGNAL)
                signals[event->detail] = (Moment){event, thread};
    FOR_EACH_THREAD (thread, history)
        FOR_EACH_EVENT (event, history, thread)
            if (event->type == EVENT_WAIT_END && event->detail < count &&
                signals[event->detail].event)
                history_link(history, signals[event->detail], (Moment){event, thread});
    free(signals);
}

/* A sleep that only leads to a look, and then to a wait for another thread, was part of that wait.
 * So was one that the end of the program cut off. */
static void drop_timeouts_of(History *history, const HistoryThread *thread) {
    bool is_part_of_wait = thread->was_cut_off;
    double work_ns = 0;
    for (size_t i = thread->events.count; i-- > 0;) {
        Event *event = &thread->events.items[i];
        if (event->type == EVENT_SPAWN || event->type == EVENT_SIGNAL || work_ns > LONGEST_LOOK_NS)
            is_part_of_wait = false;
        if (event_blocks(event) && !(event->flags & FLAG_ON_DISK) &&
            (is_part_of_wait || thread->keeps_house))
            event->flags |= FLAG_DROPPED;
        is_part_of_wait |= event->type == EVENT_WAIT_END;
        bool has_waited = event->type == EVENT_WAIT_END || event->type == EVENT_TIMEOUT ||
                          event->type == EVENT_BLOCKED;
        work_ns = (has_waited ? 0 : work_ns) + event->work * history->unit_ns;
    }
}

void drop_idle_timeouts(History *history) {
    FOR_EACH_THREAD (thread, history)
        drop_timeouts_of(history, thread_at(history, thread));
}
