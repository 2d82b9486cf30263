/* Something matters if it could take a good part of the shortest time in which the trace can be
 * replayed, on however many CPUs. */
#include "capture/sources/preload/doubts.h"

#include <math.h>

/* An atomic takes about 5 ns on a line that its CPU has, and 75 on one that it must fetch. */
static const double COST_OF_SHARING = 15;

static const double LARGEST_KERNEL_SHARE = 0.7;

enum {
    FEWEST_YIELDS = 32,
    FEWEST_CLONES = 32,
    WAKE_NS = 5000,
    HAND_OVER_NS = 20000,
    CROWD_IN_KERNEL = 8
};

typedef struct {
    Warnings *warnings;
    const DoubtEvidence *evidence;
    const History *history;
    double shortest_ns;
    double busy_threads;
    bool deep_would_tell; /* what the doubts that come next are about */

} Judge;

/* Ends it with what to run next. A window cannot be timed as a whole command can. */
PRINTF_LIKE(2) static void doubt(const Judge *judge, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *reason = arena_format_list(&judge->warnings->arena, format, arguments);
    va_end(arguments);
    judge->warnings->has_failed |= !reason;
    if (reason)
        warnings_add_doubt(judge->warnings, "%s; %s%s on the CPUs that you have.", reason,
                           judge->deep_would_tell ? "run it again with --deep to find out, or "
                                                  : "",
                           judge->history->starts_late || judge->history->is_server
                               ? "use taskset to measure its rate"
                               : "run smpsim predict --check to measure it");
}

/* The time for which a lock lets nobody else have it: its holds, and the moves of its line. */
static double serial_ns_of(const Judge *judge, const SyncObject *lock) {
    bool has_readers = lock->type == OBJECT_RWLOCK || lock->type == OBJECT_WRITERS_RWLOCK;
    double held = has_readers ? 0 : (double)(lock->held_work - lock->nowait_work);
    return held * judge->history->unit_ns +
           2 * (double)lock->acquisitions *
               steps_from_ticks(judge->evidence->machine->line_transfer);
}

/* Threads with commit marks may be copied, so their number limits nothing. */
static void find_shortest_time(Judge *judge) {
    const History *history = judge->history;
    bool may_be_cloned = history->has_commits && history->links.count == 0;
    for (size_t i = 1; i < history->threads.count; i++)
        judge->busy_threads += history->threads.items[i].is_busy;
    double longest = may_be_cloned ? 0 : (double)history->longest_chain;
    double clones = fmax(FEWEST_CLONES, judge->evidence->shared->told_cpus);
    double threads = fmax(judge->busy_threads, may_be_cloned ? clones : 1);
    judge->shortest_ns = fmax(longest * history->unit_ns, judge->evidence->work_ns / threads);
    for (size_t i = 1; i < history->objects.count; i++)
        if (history->objects.items[i].user == SEVERAL_USERS &&
            history->objects.items[i].type != OBJECT_LINE)
            judge->shortest_ns =
                fmax(judge->shortest_ns, serial_ns_of(judge, &history->objects.items[i]));
}

static double percent_of_work(const Judge *judge, Hotspot hotspot) {
    return fmin(100 * (double)hotspot.samples * SAMPLE_PERIOD_NS / judge->evidence->work_ns, 99);
}

static void judge_atomics(const Judge *judge) {
    Hotspot atomics = find_shared_atomics(judge->evidence->findings);
    double shared_ns = (double)atomics.samples * SAMPLE_PERIOD_NS * COST_OF_SHARING;
    if (!atomics.where)
        return;
    if (shared_ns > judge->shortest_ns / 2)
        doubt(judge,
              "threads share a cache line by atomic instructions in %s, which take "
              "%.2g%% of the time on one CPU and far more on many, and may be a lock "
              "that the recorder cannot see",
              atomics.where, percent_of_work(judge, atomics));
    else if (shared_ns > judge->evidence->work_ns / judge->busy_threads)
        warnings_add(judge->warnings,
                     "Threads share a cache line by atomic instructions in %s. That is not the "
                     "limit yet, but the replay leaves it out, so a change may gain less than it "
                     "seems to.",
                     atomics.where);
}

static void judge_spinning(const Judge *judge) {
    const Shared *shared = judge->evidence->shared;
    Hotspot spinning = find_spinning(judge->evidence->findings);
    if (spinning.where && (double)spinning.samples * SAMPLE_PERIOD_NS > judge->shortest_ns / 5)
        doubt(judge,
              "threads spin in %s for %.2g%% of the time, which a replay takes for "
              "work, and it is not known what they wait for",
              spinning.where, percent_of_work(judge, spinning));
    if (shared->yields >= FEWEST_YIELDS && judge->busy_threads > 1)
        doubt(judge,
              "threads yield the CPU %u times, as in %s, and it is not known what "
              "they wait for",
              shared->yields, judge->evidence->names->sites[shared->last_yield_site]);
}

/* A thread that does little itself matters only if it goes on to start or wake others, and not just
 * to end them. */
static double unseen_waiting_in(const History *history, uint32_t thread) {
    double waited = 0;
    double waited_before_cause = 0;
    uint64_t last_moment = history->last_time - (history->last_time - history->first_time) / 10;
    const Event *event;
    FOR_EACH_EVENT (event, history, thread) {
        waited += event->type == EVENT_UNSEEN_WAIT ? 1e3 * event->detail / history->unit_ns : 0;
        if ((event_is(event, EVENT_SPAWN) || (event->flags & FLAG_CAUSES)) &&
            event->time < last_moment)
            waited_before_cause = waited;
    }
    return history->threads.items[thread].is_busy ? waited : waited_before_cause;
}

static double unseen_waiting_share(const History *history) {
    double lives = 1;
    double waited = 0;
    double by_leader = 0;
    for (uint32_t thread = 1; thread < history->threads.count; thread++) {
        const HistoryThread *own = &history->threads.items[thread];
        double own_waiting = unseen_waiting_in(history, thread);
        lives += own->is_busy ? (double)thread_lifetime(own) : 0;
        waited += own->is_busy ? own_waiting : 0;
        by_leader = own->is_busy ? by_leader : fmax(by_leader, own_waiting);
    }
    return fmax(waited / lives,
                by_leader / (double)(history->last_time - history->first_time + 1) / 2);
}

/* The futex that is a lock and is woken most, or NULL. */
static const SyncObject *busiest_futex(const History *history) {
    const SyncObject *busiest = NULL;
    for (size_t i = 1; i < history->objects.count; i++) {
        const SyncObject *futex = &history->objects.items[i];
        if (futex->is_unseen_lock && (!busiest || futex->acquisitions > busiest->acquisitions))
            busiest = futex;
    }
    return busiest;
}

static void judge_unseen_waits(const Judge *judge) {
    const History *history = judge->history;
    const char **sites = judge->evidence->names->sites;
    const SyncObject *futex = busiest_futex(history);
    double share = judge->busy_threads > 1 ? unseen_waiting_share(history) : 0;
    if (futex && (share > LARGEST_WAITING_SHARE ||
                  (double)futex->acquisitions * WAKE_NS > judge->shortest_ns / 20)) {
        doubt(judge,
              "threads take turns at a futex of the program's own in %s, which is a "
              "lock whose holds the recorder cannot see",
              sites[futex->futex_site]);
    } else if (share > LARGEST_WAITING_SHARE && history->is_deep) {
        doubt(judge,
              "for %.0f%% of the recording threads spin or sleep, and it is not known what they "
              "wait for",
              100 * fmin(share, 1));
    } else if (share > LARGEST_WAITING_SHARE) {
        const char *where = find_unseen_waiting(judge->evidence->findings).where;
        doubt(judge,
              "for %.0f%% of the recording threads sleep%s%s, as they do for the "
              "locks and barriers of OpenMP, malloc and stdio, and it is not known "
              "what they wait for",
              100 * fmin(share, 1), where ? " in " : "", where ? where : "");
    }
}

static void judge_peer_waits(const Judge *judge) {
    const History *history = judge->history;
    const char **sites = judge->evidence->names->sites;
    if (history->peer_wait_share > LARGEST_WAITING_SHARE)
        doubt(judge,
              "for %.0f%% of the recording like threads wait for each other in %s, "
              "and only the waits that happened on one CPU are known",
              100 * history->peer_wait_share,
              history->peer_wait_site ? sites[history->peer_wait_site] : "sem_wait");
}

static void judge_choices(const Judge *judge) {
    const History *history = judge->history;
    if (history->evened_work > 0)
        doubt(
            judge,
            "like threads did very unequal parts of each round, as they do on one CPU if an atomic "
            "counter shares out the work, and the replay gives them equal parts");
    if (history->polling_ns > 0)
        doubt(judge,
              "a thread polls with short sleeps for %.3g s, and it is not known what it waits for",
              history->polling_ns / 1e9);
    if (history->refusal_site)
        doubt(judge,
              "a pool often refuses work in %s only because its workers share one CPU, so the "
              "replay drops the waits that follow, and some of those may be real",
              judge->evidence->names->sites[history->refusal_site]);
    if (history->has_dispatcher)
        doubt(judge,
              "a thread gives work to whichever of the others answers first, and the replay keeps "
              "the order that they had on one CPU, so it may do better than this");
}

static void judge_holds(const Judge *judge) {
    const History *history = judge->history;
    const SyncObject *worst = history->objects.items;
    for (size_t i = 1; i < history->objects.count; i++)
        if (history->objects.items[i].nowait_work > worst->nowait_work)
            worst = &history->objects.items[i];
    if ((double)worst->nowait_work * history->unit_ns > judge->shortest_ns / 2)
        warnings_add_doubt(judge->warnings,
                           "the lock %s is taken in both orders with another, or held while its "
                           "thread waits, so the replay lets threads pass it freely; run smpsim "
                           "monitor to see its contention on the CPUs that you have.",
                           worst->row);
}

/* Those of the busy threads, but for the first to take it, which has an interpreter's start-up. */
static double acquisitions_by_workers(const History *history, uint32_t lock) {
    double count = 0;
    uint32_t first = 0;
    for (uint32_t thread = 1; thread < history->threads.count; thread++) {
        const Event *event;
        FOR_EACH_EVENT (event, history, thread) {
            if (event->object != lock || !event_is(event, EVENT_ACQUIRE))
                continue;
            first = first ? first : thread;
            count += thread != first && history->threads.items[thread].is_busy;
        }
    }
    return count;
}

/* A lock that is built from a condition replays as a plain mutex, but has its own rules for who is
 * woken and when. They matter if many threads run outside it, and yet come back so often that they
 * would meet. */
static void judge_flag_locks(const Judge *judge) {
    if (judge->evidence->work_ns < 2 * judge->shortest_ns)
        return;
    double most = judge->shortest_ns / 5 / HAND_OVER_NS;
    for (size_t i = 1; i < judge->history->objects.count; i++) {
        const SyncObject *lock = &judge->history->objects.items[i];
        if (lock->is_flag_lock && lock->user == SEVERAL_USERS &&
            (double)lock->acquisitions > most &&
            acquisitions_by_workers(judge->history, (uint32_t)i) > most) {
            doubt(judge,
                  "its threads often pass %s, a lock of the program's own making such as an "
                  "interpreter has, and the cost of handing that over is not known",
                  lock->row);
            return;
        }
    }
}

/* The kernel's locks matter once many CPUs are in it together, and not while something that can be
 * seen keeps them out. Starting a disk's reads is costly, but takes few of them. */
static void judge_kernel(const Judge *judge) {
    double work_ns = judge->evidence->work_ns;
    double user_ns = (double)judge->evidence->findings->profile->samples * SAMPLE_PERIOD_NS;
    double share =
        judge->history->is_deep ? judge->evidence->traced_kernel_share : 1 - user_ns / work_ns;
    double crowd = fmax(fmin(0.7 * judge->busy_threads, CROWD_IN_KERNEL), 1.5);
    if (share > LARGEST_KERNEL_SHARE && work_ns > crowd * judge->shortest_ns &&
        work_ns > 100.0 * SAMPLE_PERIOD_NS && history_ns_on_disk(judge->history) < work_ns / 10)
        doubt(judge, "%.0f%% of its work is in the kernel, whose locks are not recorded",
              100 * share);
}

static void judge_runtime(const Judge *judge) {
    const Profile *profile = judge->evidence->findings->profile;
    if (judge->busy_threads > 1 && 4 * profile->managed_samples > profile->samples)
        doubt(judge,
              "it spends %.0f%% of its time in code that a runtime such as Java's "
              "compiles as it goes, and the recorder sees neither that code's locks nor "
              "how the compiler and the collector behave on more CPUs",
              100.0 * (double)profile->managed_samples / (double)profile->samples);
}

void warn_of_doubts(Warnings *warnings, const DoubtEvidence *evidence) {
    Judge judge = {warnings, evidence, .history = evidence->findings->history};
    find_shortest_time(&judge);
    judge.deep_would_tell = !judge.history->is_deep;
    judge_atomics(&judge);
    judge_spinning(&judge);
    judge_unseen_waits(&judge);
    judge.deep_would_tell = false;
    judge_peer_waits(&judge);
    judge_choices(&judge);
    judge_holds(&judge);
    judge_flag_locks(&judge);
    judge_runtime(&judge);
    if (!evidence->obstacle)
        judge_kernel(&judge);
    else if (judge.history->threads.count > 2 || judge.history->has_commits)
        warnings_add_doubt(warnings, "it could not look for shared atomics and spinning, since %s.",
                           evidence->obstacle);
}
