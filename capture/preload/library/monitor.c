#include "capture/preload/library/monitor.h"

#include "base/random.h"
#include "results/histogram.h"

/* A site's first holds are all timed. After that, timing is paced to cost about 1% of the time, so
 * a site that takes its lock less often than this still has every hold timed. */
enum { FIRST_HOLDS = 1000, NS_PER_SAMPLE = 8000, LONGEST_STRIDE = 128, MOST_TIMED_HOLDS = 64 };

typedef struct {
    const volatile void *lock;
    SiteTally *tally;
    uint64_t began, weight;
} TimedHold;

PER_THREAD RecentTally recent_tallies[RECENT_TALLIES];
PER_THREAD uint32_t timed_hold_count;
static PER_THREAD TimedHold timed_holds[MOST_TIMED_HOLDS];

/* SiteTally 0 takes what does not fit. */
SiteTally *monitor_add_tally(uint32_t object, ObjectType type, const void *caller) {
    uint32_t site = registry_site(caller);
    uint32_t number = object ? shared_claim(&shared->tally_count, MOST_TALLIES) : 0;
    SiteTally *tally = &shared->tallies[number];
    if (number == 0) {
        shared->lost_events++;
        return tally;
    }
    tally->caller = caller;
    tally->site = site;
    shared->paces[number] = (TallySampling){.object = object, .weight = 1, .type = type};
    uint32_t first = shared->objects[object].counter;
    do
        tally->next = first;
    while (!atomic_compare_exchange_weak(&shared->objects[object].counter, &first, number));
    return tally;
}

static void raise_to(_Atomic uint64_t *most, uint64_t value) {
    uint64_t known = atomic_load_explicit(most, memory_order_relaxed);
    while (value > known && !atomic_compare_exchange_weak(most, &known, value))
        continue;
}

static void add_sample(SharedHistogram *by_origin, const SiteTally *tally, uint64_t ticks) {
    SharedHistogram *histogram =
        &by_origin[shared->objects[shared->paces[tally - shared->tallies].object].origin];
    double duration = (double)ticks * shared->ns_per_tick * TICKS_PER_STEP;
    uint32_t bucket = histogram_bucket(duration);
    histogram->counts[bucket < SHARED_BUCKETS ? bucket : SHARED_BUCKETS - 1]++;
    raise_to(&histogram->longest, (uint64_t)duration);
    raise_to(&histogram->shortest_complement, ~(uint64_t)duration);
}

static uint64_t ticks_since(uint64_t began) {
    int64_t ticks = (int64_t)(clock_ticks() - began - shared->clock_cost);
    return ticks > 0 ? (uint64_t)ticks : 0;
}

void monitor_note_wait(SiteTally *tally, uint64_t began) {
    uint64_t waited = ticks_since(began);
    tally->contentions++;
    tally->wait_total += waited;
    add_sample(shared->waits, tally, waited);
}

/* Strides are random, so that they do not fall into step with the program. */
static uint32_t next_stride(const TallySampling *pace, uint64_t count, uint64_t now) {
    if (shared->times_every_hold || count < FIRST_HOLDS)
        return 1;
    double spacing_ns = (double)(now - pace->timed_at + 1) * shared->ns_per_tick / pace->weight;
    double mean = NS_PER_SAMPLE / spacing_ns;
    mean = mean < LONGEST_STRIDE ? mean : LONGEST_STRIDE;
    return mean <= 1 ? 1 : 1 + random_below(&(Random){now}, (uint32_t)(2 * mean));
}

/* A sample stands for the stride that led to it, which was chosen before its hold was known. */
void monitor_begin_hold(SiteTally *tally, const volatile void *lock) {
    TallySampling *pace = &shared->paces[tally - shared->tallies];
    uint64_t count = tally->acquisitions;
    uint64_t weight = pace->weight;
    uint64_t now = clock_ticks();
    uint32_t stride = tally == shared->tallies ? LONGEST_STRIDE : next_stride(pace, count, now);
    pace->has_skipped |= stride > 1;
    pace->weight = stride;
    pace->timed_at = now;
    atomic_store_explicit(&tally->next_timed, stride == 1 ? 0 : count + stride,
                          memory_order_relaxed);
    if (timed_hold_count < MOST_TIMED_HOLDS)
        timed_holds[timed_hold_count++] = (TimedHold){lock, tally, clock_ticks(), weight};
}

void monitor_end_hold(const volatile void *lock) {
    for (uint32_t i = timed_hold_count; i-- > 0;) {
        TimedHold hold = timed_holds[i];
        if (hold.lock != lock)
            continue;
        uint64_t held = ticks_since(hold.began);
        timed_holds[i] = timed_holds[--timed_hold_count];
        hold.tally->hold_total += held * hold.weight;
        hold.tally->covered += hold.weight;
        add_sample(shared->holds, hold.tally, held);
        return;
    }
}
