#include "capture/sources/preload/library/monitor.h"

#include "base/random.h"
#include "results/histogram.h"

/* A site's first holds are all timed. After that, timing is paced to cost about 1% of the time, so
 * a site that takes its lock less often than this still has every hold timed. */
enum { HOLDS_ALWAYS_TIMED = 1000, NS_PER_SAMPLE = 8000, LONGEST_STRIDE = 128 };

static TallySampling *sampling_of(const SiteTally *tally) {
    MonitorTables *tables = monitor_tables(shared);
    return &tables->sampling[tally - tables->tallies];
}

/* Tally 0 takes what does not fit. */
static SiteTally *add_tally(uint32_t object, uint32_t site) {
    uint32_t number = object ? shared_claim(&shared->tally_count, MOST_TALLIES) : 0;
    SiteTally *tally = &monitor_tables(shared)->tallies[number];
    if (number == 0) {
        shared->lost_events++;
        return tally;
    }
    tally->site = site;
    *sampling_of(tally) = (TallySampling){.object = object, .weight = 1};
    uint32_t first = shared->objects[object].counter;
    do
        tally->next = first;
    while (!atomic_compare_exchange_weak(&shared->objects[object].counter, &first, number));
    return tally;
}

static SiteTally *tally_for(uint32_t object, uint32_t site) {
    SiteTally *tallies = monitor_tables(shared)->tallies;
    uint32_t number = atomic_load_explicit(&shared->objects[object].counter, memory_order_acquire);
    while (number && tallies[number].site != site)
        number = atomic_load_explicit(&tallies[number].next, memory_order_relaxed);
    return number ? &tallies[number] : add_tally(object, site);
}

static void raise_to(_Atomic uint64_t *most, uint64_t value) {
    uint64_t known = atomic_load_explicit(most, memory_order_relaxed);
    while (value > known && !atomic_compare_exchange_weak(most, &known, value))
        continue;
}

static void add_sample(SharedHistogram *by_origin, const SiteTally *tally, uint64_t ticks) {
    SharedHistogram *histogram = &by_origin[shared->objects[sampling_of(tally)->object].origin];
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

static void note_wait(SiteTally *tally, uint64_t began) {
    uint64_t waited = ticks_since(began);
    tally->contentions++;
    tally->wait_total += waited;
    add_sample(monitor_tables(shared)->waits, tally, waited);
}

/* Strides are random, so that they do not fall into step with the program. */
static uint32_t next_stride(const TallySampling *sampling, uint64_t count, uint64_t now) {
    if (shared->times_every_hold || count < HOLDS_ALWAYS_TIMED)
        return 1;
    double spacing_ns =
        (double)(now - sampling->timed_at + 1) * shared->ns_per_tick / sampling->weight;
    double mean = NS_PER_SAMPLE / spacing_ns;
    mean = mean < LONGEST_STRIDE ? mean : LONGEST_STRIDE;
    return mean <= 1 ? 1 : 1 + random_below(&(Random){now}, (uint32_t)(2 * mean));
}

/* A sample stands for the stride that led to it, which was chosen before its hold was known. */
static void begin_hold(SiteTally *tally, const volatile void *lock) {
    TallySampling *sampling = sampling_of(tally);
    uint64_t count = tally->acquisitions;
    uint64_t weight = sampling->weight;
    uint64_t now = clock_ticks();
    uint32_t stride = tally == monitor_tables(shared)->tallies ? LONGEST_STRIDE
                                                               : next_stride(sampling, count, now);
    sampling->has_skipped |= stride > 1;
    sampling->weight = stride;
    sampling->timed_at = now;
    atomic_store_explicit(&tally->next_timed, stride == 1 ? 0 : count + stride,
                          memory_order_relaxed);
    /* When the list is full, it may be of holds that other threads have released, so one goes. */
    bool is_full = this_thread.timed_holds == MOST_TIMED_HOLDS;
    this_thread.lane->timed_holds[is_full ? 0 : this_thread.timed_holds++] =
        (TimedHold){lock, tally, clock_ticks(), weight};
}

void monitor_acquired(const volatile void *lock, ObjectType type, const void *caller,
                      bool is_shared, uint64_t wait_began) {
    uint32_t object = object_of(lock, type, caller);
    RecentCall *call = recent_call(caller);
    Busy busy = busy_begin();
    SiteTally *tally = call->tally = tally_for(object, call->site);
    call->lock = lock;
    call->stamp = shared->stamp_check << OBJECT_BITS | object;

    uint64_t count = atomic_load_explicit(&tally->acquisitions, memory_order_relaxed) + 1;
    if (is_shared)
        count = ++tally->acquisitions;
    else
        atomic_store_explicit(&tally->acquisitions, count, memory_order_relaxed);
    if (wait_began)
        note_wait(tally, wait_began);
    if (count >= atomic_load_explicit(&tally->next_timed, memory_order_relaxed))
        begin_hold(tally, lock);
    busy_end(busy);
}

void monitor_end_hold(const volatile void *lock) {
    Busy busy = busy_begin();
    for (uint32_t i = this_thread.timed_holds; i-- > 0;) {
        TimedHold hold = this_thread.lane->timed_holds[i];
        if (hold.lock != lock)
            continue;
        uint64_t held = ticks_since(hold.began);
        this_thread.lane->timed_holds[i] = this_thread.lane->timed_holds[--this_thread.timed_holds];
        hold.tally->hold_total += held * hold.weight;
        hold.tally->covered += hold.weight;
        add_sample(monitor_tables(shared)->holds, hold.tally, held);
        break;
    }
    busy_end(busy);
}
