/* Sizes what is left over when the other patterns have run: waits with no known cause, holds that
 * cannot wait, locks whose hand-over is unknown, and reads from a cold disk. */
#include <math.h>

#include "capture/history/kernel_time.h"
#include "capture/patterns/passes.h"

/* One wait leads into the next if there is no more work than this between them. */
static const double LONGEST_LOOK_NS = 100e3;

/* Of a lock that is built from a condition, which has its own rules for who is woken and when. */
static const double HAND_OVER_NS = 20e3;

/* A wait needs no cause of its own if it is for a lock that samples have weighed, or if it leads
 * into a wait that has one, or into the thread's end. */
static void drop_explained_waits(History *history, uint32_t thread) {
    const HistoryThread *own = thread_at(history, thread);
    bool is_explained = true;
    for (size_t i = own->events.count; i-- > 0;) {
        Event *event = &own->events.items[i];
        bool is_unseen = event->type == EVENT_UNSEEN_WAIT;
        is_explained |= history_waits_at(history, event) || event->type == EVENT_WAIT_END ||
                        (is_unseen && object_of_event(history, event)->is_priced);
        if (is_unseen && is_explained)
            event->flags |= FLAG_DROPPED;
        is_explained &=
            event->work * history->unit_ns <= LONGEST_LOOK_NS && event->type != EVENT_SPAWN;
    }
}

typedef struct {
    uint32_t site;           /* of a futex */
    double in_all, in_calls; /* the second: in system calls that the source knows nothing of */
} UnseenWaiting;

/* A thread that does little itself matters only if it goes on to start or wake others, and not just
 * to end them. */
static double unseen_waiting_in(const History *history, uint32_t thread, UnseenWaiting *sum) {
    double waited = 0;
    double waited_before_cause = 0;
    uint64_t last_moment = history->last_time - (history->last_time - history->first_time) / 10;
    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        if (event_is(event, EVENT_UNSEEN_WAIT)) {
            waited += 1e3 * event->detail / history->unit_ns;
            sum->in_all += event->detail;
            sum->in_calls += event->object || (event->flags & FLAG_SPUN) ? 0 : event->detail;
            if (object_of_event(history, event)->type == OBJECT_FUTEX)
                sum->site = object_of_event(history, event)->futex_site;
        }
        if ((event_is(event, EVENT_SPAWN) || (event->flags & FLAG_CAUSES)) &&
            event->time < last_moment)
            waited_before_cause = waited;
    }
    return thread_at(history, thread)->is_busy ? waited : waited_before_cause;
}

/* On one CPU, the others wait for as long as any serial work takes. But the one that woke the
 * worker may have lost the CPU to it before it could begin to wait. */
static double serial_share_for(double waiting_share, uint32_t busy) {
    return fmin(waiting_share * busy / fmax(busy - 2.0, 1), 1);
}

static void doubt_unseen_waits(History *history) {
    UnseenWaiting sum = {0};
    double lives = 1;
    double waited = 0;
    double share = 0;
    uint32_t busy = 0;
    FOR_EACH_THREAD (thread, history) {
        const HistoryThread *own = thread_at(history, thread);
        drop_explained_waits(history, thread);
        double own_waiting = unseen_waiting_in(history, thread, &sum);
        busy += own->is_busy;
        lives += own->is_busy ? (double)thread_lifetime(own) : 0;
        waited += own->is_busy ? own_waiting : 0;
        share = own->is_busy ? share : fmax(share, share_of_run(history, own_waiting) / 2);
    }
    bool is_in_calls = 2 * sum.in_calls > sum.in_all;
    history_doubt(history,
                  (HistoryDoubt){is_in_calls ? DOUBT_UNSEEN_SLEEPS : DOUBT_UNSEEN_WAITS,
                                 busy > 1 ? fmax(share, serial_share_for(waited / lives, busy)) : 0,
                                 .site = sum.site});
}

/* By the busy threads, but for the first to take it, which has an interpreter's start-up. A thread
 * cannot hand it to itself. */
static double most_hand_overs(const History *history, uint32_t lock) {
    Rivalry takes = {0};
    uint32_t first = 0;
    FOR_EACH_THREAD (thread, history) {
        double count = 0;
        const Event *event;
        FOR_EACH_EVENT (event, history, thread)
            count += event->object == lock && event_is(event, EVENT_ACQUIRE);
        first = first || count == 0 ? first : thread;
        if (thread != first && thread_at(history, thread)->is_busy)
            rivalry_add(&takes, count);
    }
    return fmin(takes.all, 2 * rivalry_time(takes));
}

static void doubt_locks(History *history) {
    HistoryDoubt free_holds = {DOUBT_FREE_HOLDS, .size = 0};
    uint32_t busiest = 0; /* of the flag locks */
    for (uint32_t i = 1; i < history->objects.count; i++) {
        const SyncObject *lock = &history->objects.items[i];
        double share = share_of_work(history, (double)lock->nowait_work);
        if (share > free_holds.size)
            free_holds = (HistoryDoubt){DOUBT_FREE_HOLDS, share, .lock = i};
        if (lock->is_flag_lock && lock->user == SEVERAL_USERS &&
            lock->acquisitions > history->objects.items[busiest].acquisitions)
            busiest = i;
    }
    history_doubt(history, free_holds);
    double hand_overs = busiest ? most_hand_overs(history, busiest) : 0;
    history_doubt(history, (HistoryDoubt){
                               DOUBT_HAND_OVERS,
                               share_of_work(history, hand_overs * HAND_OVER_NS / history->unit_ns),
                               .lock = busiest});
}

/* A server's files that are not in memory now may not be next time either, and a program that
 * mostly waits for its writes will again. */
void doubt_the_unexplained(History *history) {
    doubt_unseen_waits(history);
    doubt_locks(history);
    double reading = history_ns_blocked(history, FLAG_READS_DISK) / history->unit_ns;
    double on_disk = history_ns_blocked(history, FLAG_ON_DISK) / history->unit_ns;
    if (!history->starts_late && 2 * reading > on_disk)
        history_doubt(history,
                      (HistoryDoubt){DOUBT_COLD_DISK, .size = share_of_run(history, reading)});
}
